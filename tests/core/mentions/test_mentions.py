import random
from datetime import date, timedelta

import pytest

from react_engine.core.mentions import find_mentions
from react_engine.loader.protocol_file import load_lexicon

WEDNESDAY = date(2027, 1, 6)
DIGIT_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def get_values(text, kind, reference_date=WEDNESDAY):
    mentions = find_mentions(text, reference_date, load_lexicon())
    return [value for mention in mentions if mention.kind == kind for value in mention.values]


def parse_cases(table):
    rows = (line.split("|") for line in table.strip().splitlines())
    return [(text.strip(), expected.split()) for text, expected in rows]


DATES = """
Can you come today? | 2027-01-06
tonight | 2027-01-06
the day after tomorrow | 2027-01-08
the day before yesterday | 2027-01-04
on Friday | 2027-01-08
on Wednesday | 2027-01-06 2027-01-13
on sat | 2027-01-09
next Friday | 2027-01-15 2027-01-08
next Monday | 2027-01-11
last Monday | 2027-01-04 2026-12-28
Friday next week | 2027-01-15
next week on Tuesday | 2027-01-12
this weekend | 2027-01-09 2027-01-10
the 8th | 2027-01-08 2026-12-08
Friday the 8th | 2027-01-08
8th of this month | 2027-01-08
the twenty-first of next month | 2027-02-21
the end of the month | 2027-01-31
March 3rd | 2027-03-03
I need it by may 3 | 2027-05-03
March 3rd next year | 2028-03-03
December 28 | 2026-12-28 2027-12-28
in three days | 2027-01-09
in a couple of days | 2027-01-08
a week from tomorrow | 2027-01-14
2 weeks ago | 2026-12-23
下周三上门 | 2027-01-13
这周五 | 2027-01-08
下下个星期一 | 2027-01-18
查一下周五的票 | 2027-01-08
周六十点 | 2027-01-09
大后天 | 2027-01-09
三天后 | 2027-01-09
两个月后 | 2027-03-06
下个月5号 | 2027-02-05
十五号 | 2027-01-15 2026-12-15
去年3月5日 | 2026-03-05
月底 | 2027-01-31
I sat in the sun |
the second one |
on the 3rd floor |
the first may be broken |
2 days before the flight |
for three days |
February 30 |
坐5号线 |
一周三次 |
"""
TIMES = """
half past 5 in the evening | 17:30
quarter to 6 | 17:45 05:45
ten to six pm | 17:50
twenty past nine in the morning | 09:20
evening 6:30 | 18:30
morning 11 | 11:00
six pm | 18:00
six thirty pm | 18:30
12 am | 00:00
7 o'clock in the evening | 19:00
11 in the night | 23:00
tonight at 8 | 20:00
at 9 | 09:00 21:00
noon | 12:00
one o'clock | 13:00 01:00
from 3 to 5 pm | 15:00 03:00 17:00
between 9 and 11:30 am | 09:00 21:00 11:30
2027-01-12T10:30:00 | 10:30
下午两点半 | 14:30
晚上七点一刻 | 19:15
明晚8点 | 20:00
中午一点 | 13:00
差一刻六点 | 17:45 05:45
5 to 6 people |
at 5 Mill Lane |
a 2 night stay |
便宜一点 |
"""
NUMBERS = """
two hundred and fifty | 250
a couple of tickets | 2
$1,200.50 | 1200.50
2. | 2
两 | 2
两位 | 2
一百二 | 120
4 seats on March 8 at 6 pm | 4
"""
IDENTIFIERS = """
My order is 234 567 891 | 234567891
order #w4817420 | W4817420
it is W 481 7420 | 4817420 W4817420
ORD-2291-X | ORD2291X
手机138-0013-8000 | 13800138000
+8613800138000 | 13800138000 8613800138000
+1 (415) 555-0134 | 4155550134 14155550134
(415) 555-0134 | 4155550134
four oh double five one | 40551
幺三八零零一三八零零零 | 13800138000
a 500ml bottle |
"""


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        (kind, *case)
        for kind, table in {"date": DATES, "time": TIMES, "number": NUMBERS, "identifier": IDENTIFIERS}.items()
        for case in parse_cases(table)
    ],
)
def test_phrase_resolves_to_expected_values(kind, text, expected):
    assert get_values(text, kind) == expected


def test_weekday_of_next_week_is_the_same_in_both_languages():
    generator = random.Random(1)
    for _ in range(200):
        reference_date = WEDNESDAY + timedelta(generator.randrange(1500))
        weekday = generator.randrange(7)
        expected = reference_date + timedelta(7 - reference_date.weekday() + weekday)
        for text in (f"{expected:%A} next week", f"下周{'一二三四五六日'[weekday]}"):
            assert get_values(text, "date", reference_date) == [expected.isoformat()]


def test_grouped_and_spoken_digits_resolve_only_to_the_whole_identifier():
    generator = random.Random(2)
    for _ in range(200):
        groups = [str(generator.randrange(100, 10_000)) for _ in range(generator.randint(3, 4))]
        digits = "".join(groups)
        for text in (" ".join(groups), "-".join(groups), " ".join(DIGIT_WORDS[int(digit)] for digit in digits)):
            assert get_values(f"It is {text}, thanks", "identifier") == [digits]


def test_random_text_yields_valid_spans_and_values():
    generator = random.Random(3)
    tokens = [*(DATES + TIMES + NUMBERS + IDENTIFIERS).split(), *"0９İ²点号周月差十万:-+.\0", "9999"]
    for _ in range(1000):
        text = generator.choice(["", " "]).join(generator.choices(tokens, k=generator.randint(1, 8)))
        for mention in find_mentions(text, WEDNESDAY, load_lexicon()):
            assert mention.text == text[slice(*mention.span)]
            assert mention.values
            if mention.kind == "date":
                assert all(date.fromisoformat(value) for value in mention.values)
            if mention.kind == "time":
                assert all(value[:2] < "24" and value[3:] < "60" for value in mention.values)
