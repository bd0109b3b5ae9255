# How an answer says yes or no, in English and Chinese. Read by react_engine/replay/polarity.py.
#
# Each list holds alternative regular expressions. They match lower-case text in which "n't" is written " not".

# The opening of an answer to a yes-or-no question.
leading_yes:
  - (?:yes|yeah|yep)\b
  - (?:sure|of course|certainly|absolutely)(?=\s*[^\w\s])
  - (?:是的|对的|没错|可以的?|当然可以|能的?|有的|支持的?|会的)(?=\W|$)
leading_no:
  - (?:no|nope|not yet|(?:i am |i'm )?afraid not|unfortunately not)(?=\s*(?:[^\w\s]|$))
  - (?:不是的?|不可以的?|不行|不能|不支持|不会的?|还?没有的?)[哦呢啊]?(?=\W|$)
# Precedes the opening without changing it.
preamble:
  - (?:hi|hello|well|(?:i am |i'm )?sorry|unfortunately|good news)\b
  - 您好|你好|亲|(?:很|非常)?抱歉|不好意思|对不起|很遗憾

# Contains a negator, but negates nothing that the answer states.
non_negation:
  - \b(?:no (?:problem|worries|need to worry)|not (?:only|a problem)|do not (?:worry|hesitate)|or not|no (?:later|more|less) than)\b
  - 不好意思|对不起|不客气|不用担心|别担心|不过|不仅|不但|没问题|没关系|没错|不超过|不低于|不少于|未来|无论|不便|无理由
  - (?<!过期)[了呢哦啊](?=\W|$)
clause_boundary:
  - '[,;:，；：]|\b(?:but|so|because|and|however|since|although)\b|但是?|所以|因此|因为|不过'
# The rest of the clause states no fact.
condition:
  - \b(?:if|once|until|unless|when|whether|after|before|as soon as|please|only|to be sure)\b
  - 如果|如需|如有|若|一旦|是否|(?<![申邀])请|只|仅|^.*(?:后|的话|才)
negator:
  - \b(?:cannot|not|never|no longer|no|unable|impossible|neither|nor)\b
  - 无法|没法|没有|不|没|未|无
# Skipped between a negator and the word that it negates.
auxiliary:
  - \b(?:be|been|being|get|have|has|yet|currently|actually|any|a|an|the|your|to|for|able|possible|allowed to|such|longer|still|going|us|you|it)\b
  - 可以|能够|允许|办法|为您|帮您|给您|进行|[能可再被会予]
# Clauses are compared only within one modality: "has not shipped" does not contradict "will ship".
ability:
  - \b(?:can|cannot|could|may|able|unable|possible|impossible|allowed)\b
  - 可以?|能|允许|无法|没法|没办法
future:
  - \bwill\b|'ll\b|\bgoing to\b
  - 将|会|预计

# Opposite states. A negator reverses either side.
antonyms:
  - ['\b(?:valid|usable)\b|有效(?!期)', '\b(?:invalid|(?<!\bwill )expired|unusable)\b|无效|失效|已经?过期|过期了']
  - ['\b(?:available|in stock)\b|有货|有库存|现货', '\b(?:unavailable|out of stock|sold out|fully booked)\b|[缺没无]货|售罄|卖完|[约订]满']
  - ['\b(?:eligible|qualif(?:y|ies))\b', '\bineligible\b']
  - - \b(?:approved|accepted|granted|successful(?:ly)?|succeeded|(?:go|gone|went) through)\b|通过|批准|成功
    - \b(?:rejected|declined|denied|refused|unsuccessful|failed)\b|拒绝|驳回|被拒|失败
  - ['\b(?:allowed|permitted|possible)\b|允许|支持', '\b(?:prohibited|forbidden|banned|impossible)\b|禁止']
  - ['\bopen\b|营业(?!时间)|开门|开放', '\bclosed\b|关门|闭馆|停业']
  - ['\b(?:active|enabled)\b', '\b(?:inactive|disabled|suspended)\b']
  - ['\bpaid\b', '\bunpaid\b']
  - ['\b(?:refundable|returnable)\b', '\bnon-?(?:refundable|returnable)\b']
  - ['\b(?:included|covered)\b', '\bexcluded\b']
  - ['\bon (?:time|schedule)\b|准点|准时', '\bdelayed\b|延误|晚点']
  - ['(?<!feel )\bfree\b|免费', '(?<!free of )\b(?:charge(?:able)?|at (?:your|extra) (?:own )?(?:cost|expense))\b|收费|自费']
