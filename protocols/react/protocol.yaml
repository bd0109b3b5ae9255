# The wire format. SPEC.md specifies it; en.yaml and zh.yaml contain the text templates.
# Aliases and keywords of all languages apply at once, since models mix them.
version: 1
syntax: prefixed

prefixes:
  thought: Thought
  action: Action
  input: Action Input
  observation: Observation
  answer: Answer
  user: User

aliases:
  thought: [思考, 想法, 思路]
  action: [行动, 动作]
  input: [行动输入, 动作输入]
  observation: [观察, 观察结果]
  answer: [Final Answer, 最终答案, 最终回答, 答案, 回答]
  user: [用户]

# Engine labels that are escaped in customer messages and handler results.
reserved: [Request, Next, Correction, Notice, Facts, System, Assistant, 请求, 下一步, 纠正, 提示, 已知信息, 系统]

# Action names that mean an answer or no action, unless the agent defines an action with that name.
names:
  finish: [Finish, Answer, Final Answer, 完成]
  none: [None, N/A, "null", No action, 无]

stop: ["\nObservation:"]

end_tokens:
  - '<\|(?:im_end|eot|eot_id|eom|eom_id|end|endoftext|end_of_text|END_OF_TURN_TOKEN|return|user|observation)\|>'
  - '<｜end▁of▁sentence｜>'
  - '<end_of_turn>|<turn\|>|<(?:seed:)?eos>|\[e~\['
  - '</s>\s*\Z'

# A plain-text result is a failure only if its start matches one of these patterns.
keywords:
  not_found:
    - "(?:sorry, )?(?:i |we )?(?:could not|couldn't|cannot|can't|unable to|did not) find\\b"
    - '(?:no (?:more |matching )?(?:results?|matches|records?|rows|data)|nothing)(?: (?:was |were )?found)?(?:\s*(?:[.!:]|$)| for\b)'
    - 'no such \w+'
    - '(?!(?:if|when|unless|should|in case|why|what|how)\b)(?:[^.,:\n"]{1,60} |sorry, [^.,:\n"]{0,60})?(?:not found|does not exist)\s*(?:[.,!:]|$)'
    - '(?:none|null)\.?$'
    - '(?:抱歉[，,]?)?(?:未找到|没有找到|未查到|未查询到|没有查到|查无|找不到)[^。？?\n]{0,40}(?:。|$)'
    - '[^。，：\n]{0,24}(?:不存在|无结果|没有结果|没有相关记录)[。！]?$'
  fatal_error:
    - '(?:\w*error|exception|failed|failure)(?: \d{3})?\s*(?:[:：]|[.!]?$)'
    - '(?:invalid action|failed to)\b'
    - '(?:the )?(?:request|query|call|connection|lookup|search) (?:has )?(?:failed|timed out)\s*(?:[.,:!]|$)'
    - '(?:系统|查询|请求|调用|连接|服务|操作|发生)?(?:错误|失败|异常|超时|出错)了?(?:[:：，,。！]|$)'
