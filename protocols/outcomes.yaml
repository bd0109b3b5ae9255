# How a handler's plain return value reports success or failure. Read by react_engine/core/outcomes.py.

# Field names, in lower case and without underscores.
keys:
  flag: ok success succeeded successful issuccess 成功 是否成功
  error: error errors err errcode errorcode exception 错误
  code: code statuscode retcode ret 状态码
  status: status state result outcome 状态 结果
  message: message msg errmsg detail reason 消息 提示 原因
  payload: data result 数据

# Field values, as lower-case JSON text.
values:
  "true": true 1 yes y 是
  "false": false 0 no n 否
  no_error: 0 ok none success

# Regular expressions, matched against lower-case text.
patterns:
  clause_boundary: '[,;:!\n，；：！。]|\.(?!\d)|\bbut\b|但'
  # A clause that only introduces the next one.
  preamble: ^(?:sorry|unfortunately|status|result|很?抱歉|对不起|.{0,4}(?:状态|结果))$
  failure: >-
    \b(?:fail(?:s|ed|ure)?|unsuccessful|rejected|declined|denied|refused|forbidden|unauthori[sz]ed|invalid|insufficient
    |ineligible|unavailable|unable|cannot|can\snot|too\slate|sold\sout|out\sof\sstock|fully\sbooked|not(?!\s(?:be\s)?(?:charged|required|needed)))\b
    |n't\b|^(?:error|false|no)$
    |失败|不足|无法|不[能可予]|未能|[未不没]成功|拒绝|驳回|不允许|不支持|无权|不符合|[未不]通过|已满|售罄|已过期|^(?:错误|异常)$
  # Mentions a failure in order to rule it out.
  negated_failure: \b(?:no|0|zero|without)\s(?:errors?|fail\w*)|\b(?:do\snot|don't)\s(?:forget|reply|share)|[无没]有?(?:失败|错误)
  success: ^(?:ok|okay|done|true|yes|completed?|完成)$|\bsucce(?:ss|eded|ssful|ssfully)\b|成功|已完成
  # Reports some event, which may or may not be the write.
  completed_event: \b[a-z]{2,}ed\b|\b(?:sent|paid|set|made)\b|已
  # {verb} is the stem of the action's own verb.
  own_verb: \b{verb}|(?=[^\x00-\x7f]){verb}
  own_success: \b{verb}[a-z]?(?:ed|ied)\b|已经?{verb}
