"""`react-engine replay`, for a checkout: python scripts/replay.py [PATH...] [--agent AGENT]."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    from react_engine.cli import main

    main(["replay", *sys.argv[1:]], prog_name="react-engine")
