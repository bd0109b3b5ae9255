# Chat-template markup that servers leak into a model's output. It applies to every protocol; react/SPEC.md gives the rules.
# Values are patterns of the `regex` package. Each must match a bounded length, so that scanning stays linear.

# Every marker below contains a match of this pattern, so that text without one needs no scan. It is for the `re` module.
hint: '<|◁|\{|\[(?:/|[A-Z ]{4}|\w{1,64}\()|analysis|final|functions\.'

reasoning:
  - {open: '<(?i:think|thinking|reasoning)>', close: '</(?i:think|thinking|reasoning)>'}
  - {open: '<(?i:thoughts?)>', close: '</(?i:thoughts?)>'}  # Gemini, EXAONE
  - open: '<(?:analysis|reflection|scratchpad|inner_monologue)>'
    close: '</(?:analysis|reflection|scratchpad|inner_monologue)>'
  - {open: '<\w{1,12}[:_]think>', close: '</\w{1,12}[:_]think>'}  # Seed, MiniMax, LongCat
  - {open: '\[THINK\]', close: '\[/THINK\]'}  # Mistral
  - {open: '◁think▷', close: '◁/think▷'}  # Kimi
  - {open: '<\|channel>', close: '<channel\|>'}  # Gemma
  - open: '<\|(?:START_THINKING|begin_of_thought|inner_prefix)\|>'  # Cohere, OpenThinker, Apertus
    close: '<\|(?:END_THINKING|end_of_thought|inner_suffix)\|>'
  - {open: '<\|think\|>', close: '<\|/think\|>|<\|content\|>'}  # Solar
  - open: '<\|channel\|>(?:analysis|commentary)(?! to=)'  # harmony
    close: '<\|channel\|>final(?: ?<\|constrain\|>\w{1,12})?(?:<\|message\|>)?|<\|end\|>(?!\s{0,8}<\|)'
  - open: '\Aanalysis(?! \p{Ll})|assistantanalysis'  # harmony, decoded without its special tokens
    close: 'assistantfinal'

# The start of a native tool call.
tool_calls:
  - '</?(?:\w{1,12}[:_])?(?:tool_calls?|function_calls?|tool_use|tool_code|TOOLCALL)>'  # Hermes, Qwen, GLM, MiniMax, Seed
  - '<(?:function|parameter)=|<(?:invoke|function) name=|<arg_key>'  # Qwen XML, Llama, MiniMax, GLM
  - '<[|｜] ?(?:DSML|tool[▁_]calls?|tool[▁_]sep|python_tag|python_start|START_ACTION|action_start)'  # DeepSeek, Kimi, Llama, Gemma
  - '\[TOOL_CALLS\]|\[ARGS\]|\[TOOL_REQUEST\]'  # Mistral, LM Studio
  - '<\|channel\|>\w{1,12} to=|to=functions\.|<\|call\|>'  # harmony
  - 'functions\.[\w-]{1,64}:\d{1,4}\s?\{'  # Kimi, decoded without its special tokens
  - '\{\s{0,16}(?:"type": ?"function",\s{0,16})?"name": ?"[\w.-]{1,64}",\s{0,16}"(?:arguments|parameters)":'  # Llama JSON
  - '\[\w{1,64}\(\w{1,64}=["''\d\[{]'  # Llama, Python style

# Removed; the text around them stays.
wrappers:
  - '</?(?:answer|final_answer|final|response)>'
  - '<\|(?:start|im_start)\|>assistant|<\|start_header_id\|>assistant<\|end_header_id\|>|<start_of_turn>model|<\|turn>model'
  - '\Afinal(?=[\p{Lu}\p{Han}{])'  # harmony, decoded without its special tokens
  - '<[|｜][\w▁/:.-]{1,40}[|｜]>'  # any other special token
  - '\A<s>|<(?:bos|pad|seed:bos)>|\[/?INST\]|\[(?:BEGIN|END) FINAL RESPONSE\]'
