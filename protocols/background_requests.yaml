# How `serve` recognizes a chat front end's own request for a title, tags, follow-up questions or a summary.
# Values are patterns of the `regex` package, matched without regard to case.

# A serialized transcript has both speakers' labels, or a container tag.
user_labels: [user, human, 用户]
assistant_labels: [assistant, ai, bot, model, response, 助手, 助理]
transcript_tags: [chat_history, conversation, conversation_history, transcript]

# An instruction about the conversation itself matches every pattern of one entry.
instructions:
  title:
    - '\b(?:generate|create|write|provide|give|suggest|return|summari[sz]e|come up with)\b[^.\n]{0,80}(?<!\b(?:with(?: a)?|the) )\btitle\b|(?:生成|返回|总结|概括|[起拟取]一?个)[^。\n]{0,30}(?:标题|主题)(?![为是])'
    - '\b(?:this|our|the|above|following)(?: \S{1,12})? (?:conversation|chat|dialog(?:ue)?|discussion|first message)\b|对话|会话|聊天|这句话'
  tags_or_follow_ups:
    - '\b(?:generate|list|suggest|provide)\b[^.\n]{0,40}\b(?:tags|follow-up questions)\b|(?:生成|列出|推荐)[^。\n]{0,20}(?:标签|后续问题|追问)'
    - '\b(?:conversation|chat|dialog(?:ue)?|discussion)\b|对话|会话|聊天'
  # Customers ask for summaries too, but not with a length limit or for use as a prompt.
  summary:
    - '\bsummari[sz]e\b[^.\n]{0,30}\b(?:conversation|chat|dialog(?:ue)?|discussion)\b|(?:总结|概括)[^。\n]{0,10}(?:对话|会话|聊天)'
    - '\d ?(?:words|characters|tokens|个?字)|\bprompt\b|\bcontext\b|上下文'
