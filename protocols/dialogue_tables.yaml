# The column headers and role names of a CSV file of dialogues. Read by react_engine/replay/csv_reader.py.
#
# Names are compared without case, spaces, hyphens and underscores. If several headers match, the earliest name wins.
columns:
  id: [dialogue id, dialog id, conversation id, session id, chat id, thread id, ticket id, dialogue, dialog, conversation,
    session, 对话id, 会话id, 对话编号, 会话编号, 对话, 会话, id, 编号]
  role: [role, speaker, sender, from, author, 角色, 发送方, 发送者, 说话人]
  text: [text, content, message, utterance, body, value, 内容, 文本, 消息, 消息内容]
times:
  timestamp: [timestamp, datetime, sent at, message time, created at, created, create time, ts, 发送时间, 消息时间, 时间戳, 创建时间]
  date: [date, 日期]
  time: [time, 时间]
roles:
  user: [user, human, customer, client, visitor, contact, incoming, 用户, 客户, 顾客, 访客, 买家]
  assistant: [assistant, ai, bot, chatbot, agent, gpt, model, operator, support, outgoing, 助手, 客服, 机器人, 坐席]
  tool: [tool, function, observation, 工具]
  function_call: [function call, tool call]
  system: [system, developer, 系统]
