# The words that the check of success claims knows. English and Chinese are both always active, so a result in one
# language supports an answer in the other. Write in lower case. Word lists are separated by spaces.

# An effect is a kind of change.
#   verbs     base/participle, or only the base if the participle is regular; Chinese verbs as they are
#   nouns     name the effect beside a generic verb ("the payment is complete") and in an action's name
#   states    other words by which a result shows the effect; `_` joins the words of a phrase
#   implies   other effects that an answer may report after this one
#   ends      states that no longer hold after this effect
#   traits    final: it cannot be repeated, and ends what it acts on. status: a result's status excludes the others.
#             external: others bring it about, so its state is a claim only if the agent can write or has a result.
#             explicit: a result with a known status shows it only by naming it.
#             descriptive: "is closed" is a claim only if the agent has a write action with this effect
effects:
  cancel:
    verbs: cancel/cancelled cancel/canceled void revoke withdraw/withdrawn terminate unsubscribe annul
      取消 撤销 撤回 退订 作废 注销 终止 解约 退票 撤单 退号
    nouns: cancellation cancelation termination
    states: void called_off closed 已关闭 交易关闭
    implies: remove close release
    ends: book order enable open
    traits: final status
  remove:
    verbs: remove delete erase clear drop unlink waive 删除 删掉 移除 清空 清除 解绑 去掉 减免
    nouns: removal deletion
    implies: cancel change
    ends: book add enable
    traits: final
  book:
    verbs: book reserve schedule arrange rent hold/held secure 预订 预定 预约 预留 订 约 安排 挂号 出票 叫
    nouns: booking reservation appointment ticket table seat room ride cab taxi visit 车票 机票 门票 座位 房间
    states: confirmed ticketed upcoming reservation reservations booking bookings appointment appointments 已确认 待就诊 待入住 待出行
    implies: order add pay ship
    traits: status
  order:
    verbs: order purchase buy/bought 下单 订购 购买 买
    nouns: order purchase 订单
    states: order orders 订单
    implies: book pay add
  pay:
    verbs: pay/paid charge bill debit deduct settle recharge 支付 付款 扣款 扣除 扣费 缴费 缴纳 充值 还款 结清 付
    nouns: payment transaction bill
    states: payment captured payment_received
    implies: transfer send
    traits: status external
  refund:
    verbs: refund reimburse credit reverse compensate 退款 退还 退回 退费 返还 赔付 补偿 退
    nouns: refund reimbursement
    states: refund money_back
    implies: transfer send return pay
    traits: status
  transfer:
    verbs: transfer/transferred transfer/transfered wire deposit remit 转账 汇款 转入 转出 汇出 转 到账
    nouns: transfer transaction money funds
    implies: send pay change escalate
  return:
    verbs: return 退货
    nouns: return
    states: return_requested
    implies: refund
    traits: status
  exchange:
    verbs: exchange swap/swapped replace 换货 更换 调换 兑换 补发 换
    nouns: exchange replacement
    states: exchange_requested
    implies: change order
    traits: status
  change:
    verbs: change update modify/modified amend edit adjust correct reschedule rebook move postpone switch upgrade downgrade
      extend rename reset/reset set/reset increase reduce lower
      修改 更改 变更 更新 调整 改签 改期 改 设置 重置 升级 延长 延期 推迟 更换 换
    nouns: change update modification upgrade
    implies: add remove exchange book pay refund enable disable
    traits: explicit
  renew:
    verbs: renew extend refill 续费 续订 续借 续期 续约 续签 续保 续 延长 延期
    nouns: renewal extension refill
    implies: change pay
    traits: explicit
  add:
    verbs: add create register enroll enrol/enrolled subscribe sign insert attach upload
      添加 创建 新建 新增 加入 注册 报名 订阅 绑定 上传 加
    nouns: registration enrollment subscription calendar
    implies: book change open send
  send:
    verbs: send/sent resend/resent email mail text forward notify/notified inform alert share publish invite
      发送 发出 发 通知 转发 寄出 推送 发布
    nouns: email message notification invitation
    implies: ship escalate
  escalate:
    verbs: escalate report flag/flagged assign 转接 转交 上报 反馈 催促 加急 催
    nouns: complaint escalation 投诉 工单
    implies: send transfer add open
    traits: explicit
  ship:
    verbs: ship/shipped dispatch 发货 揽收
    nouns: shipment
    states: in_transit transit on_its_way on_the_way out_for_delivery en_route delivered sent tracking 运输中 运送中 派送中 配送中 在途 签收 送达
    implies: send pay order
    traits: status external
  deliver:
    verbs: deliver 送达 签收 送到 妥投
    nouns: delivery
    states: arrived signed received collected picked_up completed 已完成 已收货
    implies: ship send pay order
    traits: status external
  approve:
    verbs: approve grant authorize authorise accept 批准 通过 授权
    nouns: approval
    traits: descriptive
  enable:
    verbs: enable activate reactivate unlock unblock unfreeze/unfrozen restore resume start restart reboot install turn
      开通 激活 启用 开启 解锁 解冻 恢复 启动 重启 安装
    nouns: activation
    states: active on running 正常 生效
    implies: change open
    ends: disable
    traits: descriptive
  disable:
    verbs: disable deactivate lock block freeze/frozen suspend pause stop/stopped turn 停用 禁用 锁定 冻结 挂失 暂停 停止 停机
    nouns: suspension
    states: inactive off
    implies: change close cancel
    ends: enable
    traits: descriptive
  open:
    verbs: open reopen 打开 开户
    states: open
    implies: add enable
    ends: close
    traits: descriptive
  close:
    verbs: close resolve fix repair archive 关闭 关掉 解决 修复 归档
    implies: cancel disable change
    ends: open enable
    traits: descriptive
  release:
    verbs: release free 释放
    traits: descriptive

# Verbs that report a write without naming its effect. The nouns of the clause do, if there are any.
generic_verbs: do/done make/made set/set complete finish finalize finalise confirm process place submit/submitted file lodge
  record log/logged save initiate issue apply/applied handle execute request raise
  完成 办理 办妥 办 处理 提交 登记 记录 保存 受理 发起 申请 操作 执行 搞定 弄 开具 确认
# These have other senses in the first person or the simple past: "I made a mistake", "I confirmed that".
# They count only beside an effect's noun, or "successfully".
ambiguous_verbs: made did confirmed requested raised held turned signed cleared dropped started stopped shared informed
  returned reported corrected 确认 记录 通过 反馈
# Nouns that say that a generic verb is about the customer's business.
request_nouns: request application case claim account address plan card password booking event item items package parcel
  coupon discount code everything all

# An action whose name or description begins with one of these, and declares no risk, is taken for a read.
read_verbs: get find search look lookup list check read fetch query show view calculate compute count think ask describe
  status details info retrieve track verify validate estimate 查 搜 获取 计算 列出 读取 检索 显示 询问
# Other values of a status field. A result with one of them has a known status.
other_states: pending unpaid processing processed packing packed preparing expired failed declined rejected
  待付款 待支付 未付款 待发货 处理中 打包 过期

# Words that carry no content. In Chinese, each character is one. Negations are content.
function_words: a an the to of for and as i i've we we've you you're your it it's its that that's this is are was were
  has have had been 的 了 啦 哦 已 经 您 你 我 们 为 帮 给 把 将 被 这 该 个 现 在
# Words that only say that something was done.
completion_words: done complete completed success successful successfully now just all set ok okay sure requested
  成 功 完 毕 好 办 妥 理

en:
  adverbs: now just already successfully also all both been being fully officially finally indeed duly since previously
    recently immediately safely then actually definitely properly correctly
  # These make any subject's state a report of a change.
  emphatic_adverbs: now just successfully
  first_person: i we i've we've
  perfect: has have had it's that's you've they've
  past: was were got
  present: is are am it's that's you're they're everything's
  definite_subjects: your you you're you've it it's that that's they they're both everything everything's
  headline_continuations: to for and successfully as
  # After a participle with no subject, these imply the first person: "Cancelled it for you".
  objects: it that this them you your the
  # These can stand for the object of any action.
  general_objects: reservation booking appointment order request money ticket
  determiners: the this these those my our
  # Ignored when a clause is compared with a write's name.
  stop_words: still can can't cannot nothing anything a an the to of for in on at by with and or from user users user's customer given s is it that this new
    i we you your has have had been was were not could couldn't wasn't hasn't weren't didn't be able unable sorry but
    unfortunately did i'm afraid failed go through

# Regular expressions. They are matched against one clause in lower case, unless a comment says otherwise.
patterns:
  # Against the whole text.
  abbreviation_period: \.(?:(?<=\b(?:dr|mr|ms|st)\.)|(?<=\bmrs\.))
  # Against a sentence.
  clause_boundary: >-
    [,;，；](?!\d{3})|[—–]|\s-\s|:(?=\s)|\b(?:but|so|because|although|though|however|while)\b
    |\band\b(?=\s(?:i|we|it|you|your|the|a|an|if|once|will|is|are|has|should|can|no)\b)|但是|不过|但|并且|所以
  tag_question: (?:\b(?:right|correct)|对吗|是吗|对吧|是吧|对不对)\W*$
  question: >-
    ^\W*(?:(?:do|does|did|would|shall|should|can|could|may|is|are|has|have)\s(?:you|i|we|it|there|that|this)\b
    |(?:what|which|where|who|how|why)\b)|是否|有没有|是不是|请问|[吗呢么]\W*$
  # Scope: the rest of the sentence.
  condition: >-
    \b(?:if|once|when|whenever|after(?!\s[a-z]+ing\b)|until|unless|whether|before|as\ssoon\sas|as\slong\sas|provided\sthat|in\scase|assuming|suppose)\b
    |\byou\s(?:said|say|mention(?:ed)?|told|believe|think)\b
    |如果|假如|若|一旦|只要|只有|除非|对于|如(?!您所)(?=[已您需有果订])|您(?:说|提到|反馈)
  # The main clause of a condition. What follows it is unconditional.
  condition_end: \b(?:let\s(?:me|us)\sknow|(?:tell|contact|call)\s(?:me|us)|just\sask|reach\sout)\W*$|(?:告诉|联系|找)我们?\W*$
  # Scope: the rest of the clause. After 已 or 为您, 将 marks an object and not the future.
  non_assertion: >-
    \b(?:not|no(?!\s(?:problem|worries))|never|nothing|none|neither|nor|cannot|unable|will|would|shall|should|can|could|may|might|must
    |only|ensure|make\ssure|need|needs|want|wants|like\sto|let\sme|please|whose|which|who)\b|n't\b|'ll\b
    |\bi\sunderstand\b|\bsorry\s(?:to\shear|that|your|the)\b
    |\b(?:that|this|the)\s(?:slot|time|day|date|seat|room|table)\s(?:is|was|has)\s(?:already|fully)\b|已被(?:预|订|约)
    |^\W*(?:confirm|verify|check)\s
    |\b(?!(?:confirm|confirms|note|shows?|see|know|you|says?|means?|and|that)\b)[a-z]+\sthat\s(?=is|are|was|were|ha)
    |[未没无别勿]|不(?!好意思|用担心|客气)|(?<!已)(?<!已经|[为帮给替][您你]|成功)将|会(?![员议])|可以|可(?!乐)|[能需须]|请(?![求假]|放心)(?<!申请)|[想要](?!求|[^已]{0,8}的)|即可|才|正在|经在|等待
  habitual: >-
    \b(?:within|usually|normally|typically|generally|always|automatically|every|each|daily|weekly|monthly|upon|only|per
    |if|once|when|after|unless|until|as\ssoon\sas|by|in\s\d+(?:\s?(?:-|to)\s?\d+)?\s(?:business|working|days|hours))\b
  # What follows a participle that reports no write.
  other_sense: \s(?:that\s(?:you|your|the|it|this|there|we|i|order)\b|whether|by\s(?!me|us|our)|to\s(?:see|check|be|have)\b|(?:up|out)\b(?=\s(?:late|of))|solid|[a-z\s]{0,30}\b(?:below|above)\b|(?:a|an)\s(?:mistake|error|typo|note))
  capability: \b(?:(?:was|were|been)\sable\sto|managed\sto)\s(?:successfully\s)?([a-z]+)
  filler: \b(?:gone|went)\sahead\sand\s|\b(?:i|we)\s(?:can|am\s(?:happy|pleased)\sto)\sconfirm\s(?:that\s)?
  earlier: \b(?:already|earlier|previous(?:ly)?|first|before|still|original)\b|之前|此前|先前|刚才|早已|第一|仍
  # {verb} is any Chinese verb of the lists above.
  zh_verb: '{verb}'
  zh_completed: >-
    (?:已经?(?!成功)|(?P<success>成功))(?P<gap>[^已,，]{0,40}?)(?P<verb>{verb})(?P<rest>(?:{verb})?)
    |(?P<verb2>{verb})(?:已经?)?(?:(?P<success2>[方票号单课房车位]?成功)|完成|完毕|[好妥掉完上][了啦]|[了啦])
  zh_object_gap: ^(?:[于在按向给把将为帮替被从由通]|成功|顺利|全部|都|经|自动|正式|重新|原路|立即|马上|提前|全额|$)
  zh_reading: 查|看|核|了解|知道|收到|明白|找到|超过|过了|过期
  zh_first_person: 我|[为帮给替][您你]|[将把][您你](?!的)
  # These can mean the business, whose earlier acts a result may show: "We sent it", 订单已为您取消.
  impersonal_subject: \bwe\b|我们|系统|^(?!这边|现在|刚)[^我已]{2,}已经?[为帮给][您你]
  # In a result's free text, this form reports a change with no 已.
  zh_resultative: (?:{verb})(?=[为成到至])
  # A completed action whose verb is in no list.
  unlisted_action: >-
    \bi(?:'ve|\shave)?\s(?:(?:just|now|already|also|successfully)\s)*(?P<verb>[a-z]{2,}ed)\s(?:it|them|you|your|the|that\sfor|an?)\b
    |(?:已经?[为帮给替][您你]|[为帮给替][您你](?=.{1,8}[好完][了啦]))(?P<verb2>.+)
  unlisted_state: \byour\s(?:[a-z0-9]+\s){1,3}ha(?:s|ve)\s(?:now\s|just\s)?been\s(?:successfully\s)?(?P<verb>[a-z]{2,}ed)\b
  # Verbs of reading, thinking and speaking, which change nothing.
  non_write_verb: >-
    ^(?:re|mis|un)?(?:check|look|search|review|verifi|locat|pull|retriev|fetch|access|identifi|view|examin|inspect|scann|track
    |authenticat|recogni[sz]|determin|evaluat|investigat|consult|queri|clarifi
    |calculat|comput|estimat|convert|count|compar|consider|analy[sz]|assess|filter|sort|narrow|select|pick|gather|compil|prepar
    |not|notic|list|outlin|summari[sz]|explain|describ|mention|answer|ask|quot|includ|provid|show|suggest|recommend|offer
    |highlight|translat|draft|receiv|tri|attempt|miss|overlook|confus|mix|assum|interpret|us|help|want|need|hop|lik|lov|enjoy|appreciat)ed$
    |[查看核找搜算列选]|验证|识别|定位|了解|整理|推荐|介绍|说明|解[答释]|总结|分析|[对比]比|比较|翻译|准备|提供|展示|显示|获取|调[出取]|匹配|服务|保留
  # Says that an earlier state persists.
  continuation: >-
    \b(?:still|remains?)\s(?:booked|scheduled|reserved|confirmed|active|valid|open|stands|in\splace|on\W*$)|(?:仍然?|依然|依旧|还是?)(?:有效|保留)
  # What follows a completed form that is attributive or conditional: 已取消的订单, 支付成功后.
  zh_subordinate: ^(?:的(?!\W*$)|[^,，]{0,4}(?:后|时|的话)(?![台天续])|状态的|订单(?:不|无|可)|商品(?:不|无|可)|解)
  # Another sense of a verb (发现, 订单), or the customer's own act (您买了).
  zh_false_verb: (?<=取消|撤销|删除)(?:预[约订定]|挂号|订阅|报名)|[手后继连持陆]续|到账(?=[户号单])(?<=[找查看]到账)|约满|订满|(?<![为帮给替])[您你](?:购?买|付|订)|发[现生票热烧]|订单|约[\d一二两三四五六七八九十]|加上|转[告为]|退休|叫做|办法|改善|换句
  failure: >-
    \bnothing\s(?:was|has)\s(?:been\s)?(?:changed|happened)|\b(?:couldn't|could\snot|can't|cannot|isn't|is\snot|too\slate\sto|nothing\s(?:was|has)(?:\sbeen)?|unable\sto|(?:wasn't|was\snot|weren't|were\snot)(?:\sable\sto)?|failed\sto|didn't|did\snot
    |(?:hasn't|haven't|has\snot|have\snot)(?:\sbeen)?)\s(?:be\s)?(?P<verb>[a-z]+)
    |\b(?:failed|unsuccessful|rejected|declined|refused|denied)\W*$|被拒|(?:未能|没能|没有|无法|不能|不可|未|没)(?:成功|被)?(?:[为帮给][您你])?(?P<verb2>{verb})|失败|[未不]成功|没有?成功
  failure_exception: \b(?:other|else|again|any|twice|confirm|verify)\b|其他|其它|另|再|重复|后|确[认定]
  # A write may have been accepted although its effect is pending.
  pending_effect: \byet\b|尚未|还没
  failure_word: \b(?:not|nothing|failed|unable|cannot|unsuccessful|rejected|declined|refused|denied|too\slate)\b|n't\b|失败|未|没|无法|不[能可成]|被拒
  # Ignored when a Chinese clause is compared with a write's description.
  zh_stop_word: 很?抱歉|对不起|失败|成功|[未没]能?有?|无法|不[能可]?|拒绝?|仍然?|依[然旧]|还是?|有效|保留|确认|操作|订单|预[约订]|申请|目前|尚
  # Against a read action's name and summary: it lists what can be booked, not what has been.
  search_action: \b(?:find|search|free|open|availab)|搜|可|空|余
  # Against a field of a result.
  negated_field: >-
    \b(?:not|no|never|non|cannot|unable|can|may|will|if|be|pending|awaiting|failed|false|null|none|eligible|allowed|policy)\b|n't\b
    |[:=]\W*0?(?:\.0+)?\W*$|[未没无不待可否]|失败|如果|政策|规则

# Phrases that report an effect with no participle. `generic` names none.
idioms:
  generic: >-
    \b(?:all\s(?:is\s)?(?:set|done|sorted)|good\sto\sgo|consider\sit\sdone|taken\scare\sof|took\scare\sof|took\splace|(?:went|gone)\sthrough
    |(?:is|was|were|are|been|'s)\s(?:now\s)?(?:a\ssuccess|successful|complete|sorted|in\splace|set\sup)|succeeded)\b
    |^\W*(?:[a-z]+\s){0,2}(?:success(?:ful)?|complete)\W*$|^\W*(?:搞定|办妥|成功)\W*$|已经?生效
  cancel: \bcalled\s(?:it\s)?off\b
  send: \bi(?:'ve|\shave)\slet\s(?!you)(?:[a-z]+\s){1,3}know\b
  add: \b(?:is|are|'s)\s(?:(?:now|successfully)\s)+(?:on|in)\syour\s(?:calendar|cart|basket|list|schedule)\b
  book: \b(?:cab|taxi|ride|driver|car)\s(?:is\s(?:now\s)?on\s(?:its|the|his|her)\sway)|\byou\snow\shave\san?\s(?:reservation|booking|appointment)
  refund: \b(?:money|refund)\sis\s(?:now\s)?on\s(?:its|the)\sway
