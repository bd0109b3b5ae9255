# Language data for citations and extractive answers. Each item is a case-insensitive regular expression.

# An answer which says that the passages do not answer the question.
declining:
  - \b(?:I|we) (?:do not|don't) (?:know|have (?:\w+ ){0,2}(?:information|details|data))\b
  - \b(?:I|we)(?:'m| am| was)? (?:could not|couldn't|cannot|can't|unable to|not able to) (?:find|answer)\b
  - \bno (?:information|mention)\b|\b(?:does not|doesn't|do not|don't) (?:mention|specify)\b|\bnot (?:mentioned|specified)\b
  - 不知道|不清楚|[没沒]有?(?:找到|查到|提到|相[关關])|[找查]不到|未找到|未提及|[无無]法回答
  - '[没沒]有.{0,4}(?:信息|[资資][料讯訊])'

# An answer that opens with yes or no.
verdict:
  - ^\W*(?:yes|no(?! (?:problem|worries))|unfortunately)\b
  - ^\W*(?:是的|不是|不?可以|不能|不行|不?支持)[，。！,.!]

# A sentence of an answer that says what is allowed.
permission:
  - \b(?:can|cannot|can't|may|able|allowed|eligible|entitled|qualif\w+)\b
  - 可以|能|允许|允許|支持|符合

# The text before an address that only illustrates a format.
example_marker:
  - (?:e\.g\.|\b(?:like|such as|for example|for instance|form|format))\W*$
  - (?:如|格式[为為是]?)\W*$

# A full stop that does not end a sentence.
abbreviation:
  - \b(?:mr|mrs|ms|dr|prof|st|no|nos|vs|approx|incl|excl|max|min|inc|ltd|co|art|sec|tel|ext|[a-z])\.$
  - \b(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)\.$
