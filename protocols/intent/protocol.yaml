# One JSON object per model output, as specified in SPEC.md. Omitted keys are inherited from `react`.
version: 1
extends: react
syntax: intent
stop: []
names:
  finish: [answer_user, finish]

en:
  prompt:
    system: |
      {role}

      {cutoff}

      {steps}

      | action_name | Purpose | parameters | risk_level |
      |---|---|---|---|
      {actions}
      | answer_user | Replies to the user. | answer | low |

      {rules}

      {wrong}
    action: "| {name} | {description} | {signature}{parameters} | {risk} |"
    parameter: "; {name}: {note}"
    no_actions: ""
    rules: &rules |-
      Reply with one JSON object and nothing else.
      Right: {{"thought": "what I need next", "action_name": "Name", "parameters": {{"name": "value"}}, "risk_level": "low", "need_user_confirm": false}}
      Right: {{"thought": "why I can answer now", "action_name": "answer_user", "parameters": {{"answer": "the reply"}}, "risk_level": "low", "need_user_confirm": false}}
    rules_without_thought: *rules
    wrong: 'Wrong: {{"action": "Name(value)", "result": "done"}}. Use no other fields, and never invent a result.'
  turn:
    form: Write one JSON object with the fields thought, action_name, parameters, risk_level and need_user_confirm.
    begin: Set action_name to answer_user.
  corrections:
    no_object: Your reply held no JSON object. {form}
    bad_object: Your reply was not valid JSON. {form}
    unknown_field: There is no field {name}. {form}
    repeated_field: The field {name} was given twice. {form}
    bad_field: The field {name} is missing or has a wrong value. {form}

zh:
  prompt:
    system: |
      {role}

      {cutoff}

      {steps}

      | action_name | 用途 | parameters | risk_level |
      |---|---|---|---|
      {actions}
      | answer_user | 答复用户。 | answer | low |

      {rules}

      {wrong}
    action: "| {name} | {description} | {signature}{parameters} | {risk} |"
    parameter: ；{name}：{note}
    no_actions: ""
    rules: &rules_zh |-
      每次只回复一个 JSON 对象，不写其他内容。
      正确：{{"thought": "下一步需要什么", "action_name": "动作名", "parameters": {{"参数名": "值"}}, "risk_level": "low", "need_user_confirm": false}}
      正确：{{"thought": "为什么现在可以回答", "action_name": "answer_user", "parameters": {{"answer": "给用户的答复"}}, "risk_level": "low", "need_user_confirm": false}}
    rules_without_thought: *rules_zh
    wrong: '错误：{{"action": "动作名(值)", "result": "已完成"}}。不要使用其他字段，也不要编造结果。'
  turn:
    form: 请写一个 JSON 对象，字段为 thought、action_name、parameters、risk_level 和 need_user_confirm。
    begin: action_name 请写 answer_user。
  corrections:
    no_object: 你的回复里没有 JSON 对象。{form}
    bad_object: 你的回复不是合法的 JSON。{form}
    unknown_field: 没有 {name} 这个字段。{form}
    repeated_field: 字段 {name} 写了两次。{form}
    bad_field: 字段 {name} 缺失或取值不对。{form}
