# A routing flag followed by plain text. Omitted keys are inherited from `react`.
version: 1
extends: react

prefixes:
  action: NEED_EXTERNAL_DATA
  answer: NO_EXTERNAL_DATA_NEEDED
  observation: Observation
  user: User
aliases: {}
colon: optional
# A call needs no brackets. After a flag or a result, text without a prefix is parsed as the answer.
answers: plain

en:
  prompt:
    rules: &rules |-
      Begin with one of two lines. If you need data, write "NEED_EXTERNAL_DATA: " and the action's name, and stop; answer in plain words once you have the data. Otherwise write "NO_EXTERNAL_DATA_NEEDED", and your answer on the next line.
    rules_without_thought: *rules
    examples: |-
      Right, for data:
      NEED_EXTERNAL_DATA: name

      Right, to answer:
      NO_EXTERNAL_DATA_NEEDED
      the reply to the user
    wrong: 'Wrong: "Let me check... it is on its way." Never invent the data.'
  turn:
    form: 'Begin with "NEED_EXTERNAL_DATA: name" or "NO_EXTERNAL_DATA_NEEDED".'
    begin: Write only the reply.

zh:
  prompt:
    rules: &rules_zh |-
      回复的第一行只能二选一。需要数据时，写“NEED_EXTERNAL_DATA: ”加动作名，然后停下，拿到数据后再直接答复。否则写“NO_EXTERNAL_DATA_NEEDED”，并在下一行答复。
    rules_without_thought: *rules_zh
    examples: |-
      正确（需要数据）：
      NEED_EXTERNAL_DATA: 动作名

      正确（直接回答）：
      NO_EXTERNAL_DATA_NEEDED
      给用户的答复
    wrong: 错误：“我查一下……已经发货了。”绝不要编造数据。
  turn:
    form: "请以“NEED_EXTERNAL_DATA: 动作名”或“NO_EXTERNAL_DATA_NEEDED”开头。"
    begin: 只写答复本身。
