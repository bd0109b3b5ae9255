# 模型或顾客会读到的全部中文句子。{name} 由引擎填写。前缀仍用英文，模型最熟悉这种写法。

prompt:
  system: |
    {role}

    {cutoff}

    {steps}

    可用动作：
    {actions}

    {rules}

    {examples}

    {wrong}
  cutoff: 你自己的知识截止到 {date}，此后的信息请用动作查询。
  no_cutoff: 你自己的知识有截止日期，可能已经过时，一律以 Observation 为准。
  steps: |-
    步骤：
    1. 先回想本次对话中已经知道的信息，够用就直接回答。
    2. 不够就执行一个动作，等待它的 Observation。
    3. 判断每条 Observation 是否解决了用户的请求。
    4. 不确定的地方要说明。没有来源的说法和数字一律不写。
  action: "- {signature}：{description}{parameters}"
  parameter: "\n  {name}：{note}"
  no_actions: （无）
  rules: |-
    每次回复写两行。第一行是“Thought: ”加一句简短的话。第二行是“Action: 动作名[参数]”，或者“Answer: ”加上给用户的中文答复。
  rules_without_thought: |-
    每次回复只写“Action: 动作名[参数]”，或者“Answer: ”加上给用户的中文答复。
  examples: |-
    正确（有动作适用于这个请求时）：
    Thought: <选这个动作的理由>
    Action: <动作名>["<用户给出的值>"]

    正确（不需要任何动作时）：
    Thought: <不需要动作的理由>
    Answer: <给用户的答复>
  unknown_value: 用户还没有给出的必填参数写成 ?，系统会向用户询问。
  wrong: "错误：“Action: 动作名[x] Observation: 已完成”。绝不要自己写 Observation。"

types:
  string: 文本
  integer: 整数
  number: 数字
  decimal: 数字
  boolean: true 或 false
  "null": "null"
  date: YYYY-MM-DD 格式的日期
  date-time: YYYY-MM-DDTHH:MM:SS 格式的时间
  array: JSON 列表
  array_of: JSON 列表，每项为{item}
  object: JSON 对象
  any: 任意值
  enum: "{values} 之一"
  pattern: 符合 {pattern} 的{type}
  optional: 可选
  default: 默认 {value}

turn:
  example: （示例对话）
  real: （真实对话）
  facts: 已知信息：{facts}
  today: 今天是 {date}，{weekday}。
  weekdays: 星期一 星期二 星期三 星期四 星期五 星期六 星期日
  message: "User: {text}"
  reply: "Observation: {call} 询问了“{question}”用户回复：{text}"
  no_reply: "Observation: {call} 询问了“{question}”\nUser: {text}"
  resolved: （{values}）
  resolved_value: “{text}”即 {value}
  request: 请求：“{text}”
  not_run: "Observation: {call} 没有执行。"
  dropped: "Observation: {call} 没有执行，一切都没有改变。如果用户仍然需要，请重新调用。"
  imported_result: "Observation: {text}"
  correction: 纠正：{text}
  form: "请先写“Thought:”，再写“Action: 动作名[参数]”或“Answer:”，每个前缀都放在行首。"
  or: 或
  next: 下一步：{steps}
  must_act: 下一步请用 {steps}。
  may_act: 下一步请回答，或者用 {steps}。
  must_answer: "现在请根据已知信息答复用户。{begin}"
  begin: 请以“Answer:”开头。
  deferred: 现在请写出给用户的答复。
  concluded: 这个请求到此结束。
  attachment: （我发送了附件，没有文字。你无法查看附件。）
  silence: （没有消息）
  withheld: （此处文字已被过滤）
  event: 提示：有新的情况：{text}
  new_facts: 已知信息（取代之前的全部已知信息）：{facts}
  operator: 提示：人工客服对用户说：{text}
  handoff_ended: 提示：人工客服已把对话交还给你。
  pending_approval: "Observation: {call} 还没有执行，正在等待工作人员审批。不要再次调用。"
  approved: 提示：{call} 已通过审批。
  not_approved: 提示：{call} 未通过审批，没有执行。
  skipped: 提示：每次回复只执行第一个动作。未执行：{calls}。如果仍然需要，请现在调用下一个。
  clipped_identifiers: "[省略部分中的编号：{values}]"
  clipped_more: "[另有{count}个编号未列出，请缩小查询范围。]"
  clipped: "\n[……中间已省略……]\n"

results:
  success: "Observation: {call} 返回：{text}"
  not_found: "Observation: {call} 没有查到：{text}"
  retryable_error: "Observation: {call} 失败：{text}"
  fatal_error: "Observation: {call} 失败，不要重试：{text}"
  unknown: "Observation: {call} 是否已执行无法确定：{text}"

outcomes:
  success: 已完成。
  not_found: 没有相关记录。
  retryable_error: 暂时性故障。
  fatal_error: 内部错误。
  terminal: 已完成。
  handoff: 正在为您转接人工客服，请稍候。
  unknown: 没有收到结果。

notices:
  attempts: （已尝试 {count} 次，可以重试。）
  inner_question: （请先向用户询问这一点，再带上完整的请求重新调用。）
  inner_pause: "{name} 没有执行：在这里无法确认或执行它。"
  timed_out: 执行超时。
  interrupted: 执行被中断。
  no_passage: 资料里没有相关内容。不要凭记忆回答。请换个说法再查，或者告诉用户你不知道。
  no_value: 函数没有返回任何值。
  unserializable_result: 函数已执行，但无法读取它返回的 {type} 类型的结果。
  rows_capped: （只显示前 {limit} 行。）
  rows_changed: 已完成，更改了 {count} 行。
  not_verified: 结果未能唯一确定一位客户，因此身份验证未通过。
  context_conflict: 这些信息属于另一位客户，不是本次对话中的客户，因此不予显示。
  http_status: （HTTP {code}）
  bad_value: "{name} 不能使用这个值。"
  division_by_zero: 除数为零。
  too_large: 数字太大。
  bad_expression: 这不是算式。请只用数字和 + - * / % ( )。

corrections:
  empty: 你的回复是空的。{form}
  native_call: 你的回复里有工具调用标记，这里不支持，所以没有执行任何动作。{form}
  no_prefix: 你的回复没有前缀。{form}
  no_step: 你的回复里既没有动作也没有答复。{form}
  cut_off: 你的回复被截断了，请写短一些。{form}
  drift: 你的回复不是标准格式（{drift}）。{form}
  invented_observation: 绝不要自己写 Observation。{form}
  empty_answer: 你的答复是空的。{form}
  bad_call: 无法读懂这个动作。{form}
  unclosed_bracket: 动作的括号不配对。{form}
  unknown_action: 没有 {name} 这个动作。可用动作：{actions}。{form}
  too_many_arguments: 参数太多。请写成 {signature}，含逗号的值要加英文双引号。
  missing_argument: 缺少 {name}。请写成 {signature}。不知道就问用户。
  unknown_argument: "{action} 没有参数 {name}。请写成 {signature}。"
  repeated_argument: "{name} 写了两次。请写成 {signature}。"
  unnamed_argument: 具名参数之后的参数都必须具名。请写成 {signature}。
  bad_argument: "{name} 必须是{rule}。不知道就问用户。"
  ungrounded: 没有人提供过这个 {name}。不要猜，也不要照抄示例。请使用用户给出的值，或者向用户询问。
  schema_violation: "{name} 不符合这条规则：{constraint}。请改正调用，不知道的值就问用户。"
  loose_operands: 这些数字在本次对话中没有来源：{figures}。只能使用用户或 Observation 给出的数字。
  untraceable: 这些数字在本次对话中没有来源：{figures}。请用动作查到或算出，或者在答复中去掉。
  repeat: 你已经执行过 {call}，结果就在上面。请换个做法，或者直接回答。
  once: "{name} 已经执行过，结果就在上面。请直接回答。"
  needs_context: 须先成功执行{first}，才能执行{name}。
  too_early: 执行 {name} 之前，必须先对同一个值成功执行 {first}。
  not_wanted: "{name} 不适用于这个请求。请换个做法，或者直接回答。"
  due: 这个请求需要先执行 {action}。
  miscalculated: 这些数字在本次对话中没有来源：{figures}。如果是算出来的，正确结果是：{results}。
  contradicted: "{figures}只是用户的说法，查询结果与之不符：{fields}。请按查询结果答复用户。"
  misplaced: 这些数字属于别的记录，列错了位置：{figures}。请给每条记录写它自己的数字。
  unsupported_claim: 本次对话中没有任何结果表明“{claim}”。请先执行相应的动作，或者告诉用户这件事还没有办。
  denied_success: "{name} 已经成功，结果就在上面。不要告诉用户它失败了。"
  denied_unknown: "{name} 是否已生效无法确定。不要告诉用户它没有生效。请先查询，或者说明无法确定。"
  unsourced_address: "这些网址或邮箱在本次对话里没有出处：{figures}。请照抄查询结果里的地址，或者不写地址。"
  recited: 这个回答照搬了示例，本次对话里没有依据。
  already_given: 用户已经给出了 {name}：{value}。
  answer_only: 已经不允许再执行动作。
  vetoed: 这一步被拒绝了。{reason}

breakers:
  max_steps_warning: 提示：只剩一步了，能回答就请现在回答。
  repeat_warning: 提示：不要重复已经执行过的动作。
  failures_warning: 提示：最近的动作都失败了。请换个办法，或者告诉用户没有查到。
  max_steps: 步数已经用完。
  repeat: 你在重复同样的动作。
  failures: 失败的动作太多。
  format_errors: 被退回的回复太多。
  unknown_outcome: 无法确定上一个动作是否已经执行。
  answer_now: 提示：{why}不要再执行动作。请根据已知信息立即回答，并说明哪些没有查到。{begin}

summary:
  title: 此前对话的摘要：
  first: "- 用户最初说：{text}"
  identifiers: "- 此前提到的编号：{values}"
  said: "- 用户说：{text}"
  called: "- {call} 得到：{values}"
  noted: 已了解。

customer:
  apology: 抱歉，这个问题我没能处理好。您可以换个说法再试一次吗？
  question: 请问您的{field}是什么？
  question_value: 请问{field}是什么？
  question_clause: 请问{field}？
  clause_start: '.*(?:哪|谁|什么|多少|几)'
  question_boolean: 请问是否{field}？
  question_options: "{question}（{options}）"
  question_unnamed: 可以再提供一些详细信息吗？
  option_separator: 、
  label_noise: '(?s)^(?:用户|顾客|客户)的?|^是否|\s*[，；。（,;(].*'
  field_labels: |-
    order=订单号
    tracking=快递单号
    phone, mobile, telephone=手机号
    email=邮箱
    coupon=优惠券码
    booking, reservation, appointment id=预约号
    account=账号
    date, day=日期
    time=时间
    address=地址
    city=城市
    origin=出发地
    destination=目的地
    amount, price=金额
    quantity, count=数量
    reason=原因
    name=名称
    code=代码
    id, number=编号
  confirm: 要执行“{action}”吗？
  precondition_error: 暂时无法核实相关信息，所以我没有执行这项操作。请稍后再试。
  details_changed: 相关信息在我询问之后发生了变化，所以我还没有执行。
  not_done_changed: 相关信息已经发生变化，所以我没有执行{call}。如果仍然需要，请再告诉我一次。
  months: 1月 2月 3月 4月 5月 6月 7月 8月 9月 10月 11月 12月
  date: "{year}年{month}{day}日（{weekday}）"
  date_time: "{date}{time}"
  value_true: 是
  value_false: 否
  confirm_details: "{question}（{details}）"
  confirm_how: "{question}请回复“是”或“否”。"
  confirm_again: 抱歉，我需要您明确回复“是”或“否”。{question}
  call: “{action}”
  call_details: "{call}（{details}）"
  detail: "{name}：{value}"
  detail_separator: ；
  sentence_separator: ""
  succeeded: 已完成{call}。
  failed: 未能完成{call}。
  not_done: 我没有执行{call}。
  not_repeated: 我没有再次提交{call}。
  already_done: 这项操作在本次对话中已经完成过一次。
  possibly_done: 这项操作之前提交过，可能已经生效。
  unconfirmed: 我无法确定{call}是否已经成功。请先核实结果，再决定是否重新提交。
  omitted_amount: 有一项金额我无法核实，因此没有列出。
  omitted_quantity: 有一个数字我无法核实，因此没有列出。
  omitted_date: 有一项日期或时间我无法核实，因此没有列出。
  omitted_identifier: 有一个编号或联系方式我无法核实，因此没有列出。
  unfinished: 如果您还有其他需求，请再告诉我一次。
  refused: 好的，我没有执行这项操作，一切保持原样。
  expired: 确认已超时，我没有执行这项操作，一切保持原样。如果仍然需要，请再告诉我一次。
  unknown: 我无法确定这项操作是否已经成功，为避免重复，不会再次执行。请先核实结果，再决定是否重新提交。
  nearest_passage: "我不能确定。资料里最接近的内容是：\n\n{quotation}"
  no_answer: 抱歉，我不知道，资料里没有找到这个问题的答案。
  working: 请稍候。
  pending_approval: "{call}正在等待工作人员审批，目前尚未执行。"
  not_approved: "{call}未通过审批，我没有执行。"
  context_changed: 您的账户信息在操作前发生了变化。
  customer_changed: 账户已变更，之前尚在等待的请求都没有执行。如果仍然需要，请再告诉我一次。
