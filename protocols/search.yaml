# Language data for the search handler. Each list is words with spaces between. Indexes are rebuilt when it changes.

# Words that say nothing of a topic. Chinese ones are taken out of queries only, since they also stand inside words.
stop_words:
  en: >-
    a about actually again all also am an and any anybody anyone anything are aren as at be because been being both but
    by can cannot could couldn d did didn do does doesn doing don each either else etc ever for from get gets getting
    got had hadn happen happens has hasn have haven having he hello her here hers hi him his how i if in into is isn it
    its itself just kindly know let ll m many may me might mine much must my myself of on onto or our ours please re
    really s shall she should shouldn so some someone something still such t tell than thank thanks that the their
    theirs them then there these they this those to too until upon us ve very want wanted wants was wasn we were weren
    what whatever when where whether which while who whom whose why will with would wouldn yet you your yours
  zh: >-
    请问 你好 您好 谢谢 麻烦 一下 什么 怎么 怎么样 怎么办 怎样 如何 为什么 哪里 哪儿 哪些 哪个 多少 是否 是不是 能不能
    可不可以 有没有 可以 能否 能够 需要 应该 我们 你们 他们 咱们 这个 那个 这些 那些 这样 那样 如果 但是 因为 所以 还是
    或者 以及 已经 知道 告诉 想要 的话 关于
    的 了 吗 呢 吧 啊 呀 哦 嘛 么 我 你 您 他 她 它 是 在 有 和 与 或 及 就 都 也 还 又 把 被 给 对 从 这 那 哪 啥 咋
    个 请 想 要 能 会 可 得 着 之 而 很

# Forms of one word that the Porter stemmer does not bring together. Each counts as the first of its group.
forms:
  en:
    - analyse analyze analysis
    - apply application
    - arrive arrival
    - begin began begun
    - break broke broken breakage
    - bring brought
    - build built
    - buy bought
    - catalog catalogue
    - child children
    - choose chose chosen choice
    - color colour
    - complain complaint
    - decide decision
    - deliver delivery
    - describe description
    - expire expiry
    - fail failure
    - fall fell fallen
    - find found
    - foot feet
    - forget forgot forgotten
    - freeze froze frozen
    - give gave given
    - go goes went gone
    - hide hid hidden
    - hold held
    - keep kept
    - license licence
    - lose lost loss
    - make made
    - man men
    - modify modification
    - notify notification
    - pay paid payment
    - person people
    - qualify qualification
    - recover recovery
    - register registration
    - run ran
    - say said
    - see saw seen
    - sell sold
    - send sent
    - ship shipment
    - speak spoke spoken
    - spend spent
    - steal stole stolen
    - subscribe subscription
    - take took taken
    - tear tore torn
    - verify verification
    - wear wore worn
    - withdraw withdrew withdrawn
    - woman women
    - write wrote written

# Pairs of interchangeable characters that remain after conversion to Simplified Chinese. The first becomes the second.
character_variants: 帐账 著着 妳你 砲炮 菸烟 甚什

# Column names of a question-and-answer table, separated by commas. Case, spacing, punctuation, a trailing number and a
# note in parentheses are ignored.
columns:
  question: >-
    question, questions, q, faq, query, standard question, main question, customer question, user question,
    问题, 问, 提问, 标准问, 标准问题, 标准问法, 常见问题, 用户问题, 客户问题, 问题描述, 问题标题, 知识标题,
    frage, pregunta, pergunta, domanda, vraag, 質問, 질문, вопрос
  answer: >-
    answer, answers, a, reply, response, solution, standard answer, answer text,
    答案, 答, 回答, 回复, 解答, 答复, 标准答案, 标准回答, 标准回复, 回复内容, 答案内容, 问题答案, 解决方案, 话术,
    antwort, réponse, respuesta, resposta, risposta, antwoord, 回答文, 답변, ответ
  alternatives: >-
    alternative, alternatives, alternate, alternates, alternative question, alternative questions, alternative wording,
    alternative wordings, alternate question, alternate questions, similar question, similar questions, other wordings,
    variant, variants, variation, variations, paraphrase, paraphrases, synonyms, utterances, keywords, tags,
    相似问, 相似问题, 相似问法, 扩展问, 扩展问法, 其他问法, 同义问, 同义问法, 关键词, 关键字, 标签
  category: >-
    category, subcategory, topic, section, product, model,
    分类, 类别, 类目, 主题, 产品, 商品, 型号, 问题分类, 一级分类, 二级分类

# Case-insensitive regular expressions for the header of a column that customers must not see. "Internal" also describes
# products, and "private" usually does, as in "Internal storage" and "Private room".
internal_columns:
  - >-
    \binternal(?:ly)?\b(?! (?:storage|memory|dimensions?|diameter|size|width|height|depth|length|volume|capacity|battery|medicine)\b)
  - >-
    \b(?:confidential|(?:staff|agents?|employees?|admin|office|team)(?: use)? only|for (?:staff|agents|office use))\b
  - >-
    (?:^|[(\[:/-] ?)(?:private|hidden|secret)(?:$|[)\]:])
  - >-
    \b(?:private|hidden|secret|staff|agents?|admin|team|operator)(?:'s|')? (?:\w+ )?(?:notes?|comments?|remarks?|memos?|info|information|instructions?|use|only)\b
  - >-
    \b(?:do not|don't|never) (?:share|show|publish|disclose|tell|send)\b|\bnot (?:for|(?:shown|visible) to) (?:the )?(?:customers?|clients?|public)\b|\b(?:not|non)[ -]?public\b
  - >-
    内部(?!尺寸|存储|容量|容积|结构|材质|空间|直径)|对内|机密|保密(?!期|协议|发货|包装)|不对外|[不非]公开|勿外传|不外传|勿对外|(?:客户|顾客|用户)不可见
  - >-
    仅(?:供|限)?(?:员工|客服|坐席)|(?:私密|私人|私有|员工|客服|坐席|后台)(?:备注|笔记|信息|说明)|(?:^|[(【])(?:私密|私有)(?:$|[)】])

# Labels before a colon that start a question or an answer in running text.
question_labels: q question 问 問 问题 問題
answer_labels: a answer 答 回答 答案

# Mutually unrelated sentences. Their mean similarity is an encoder's zero point, which differs widely between encoders.
calibration_sentences:
  - What time does the museum open on Sunday?
  - My printer keeps jamming.
  - How long should rice be boiled?
  - I would like to renew my passport.
  - The river floods every spring.
  - Who won the match last night?
  - 这件毛衣可以机洗吗？
  - 明天去机场怎么走？
  - 孩子的数学作业太难了。
  - 房租每个季度交一次。
