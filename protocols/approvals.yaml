# Regular expressions for statements about an approver's decision. They are matched in each clause, ignoring case.
approved:
  - '\b(?:was|were|has|have|had|got|is now|''s|''ve)(?: (?:been|now|just|already|\w+ly))* (?:approved|authori[sz]ed|granted|signed off)\b'
  - '\b(?:your|the) (?:\w+ ){1,3}is approved\W*$'
  - '\b(?:supervisor|manager|approver|team|we|they|I) (?:just |already )?(?:approved|authori[sz]ed|signed off)\b'
  - '已经?(?:被|获得?)?(?:批准|核准|获批|(?:审批|审核)通过|通过(?:审批|审核))|(?:批准|获批|(?:审批|审核)通过)了|(?:审批|审核|申请)已经?通过|通过了(?:审批|审核)'
not_approved:
  - '\b(?:was|were|has|have|had|got|''s|''ve)(?: (?:been|now|just|already|\w+ly))* (?:rejected|denied|refused|turned down)\b'
  - '\b(?:supervisor|manager|approver|team) (?:has |have )?(?:rejected|denied|declined|refused|turned down)\b'
  - '已经?被?(?:驳回|拒绝|否决)|被(?:驳回|拒绝|否决)了|(?:驳回|拒绝|否决)了'
# A clause with one of these is a condition, a question or a negation.
non_assertion:
  - '\b(?:if|once|when|whether|until|unless|after|before|as soon as|not|never|nothing|no|must|will)\b|n[''’]t\b'
  - '[?？]|如果|一旦|是否|等到?待?|[尚还]未|没有?|吗|后|的话'
# A field of an action's result that records a decision.
recorded:
  approved: ['[:：=]\W*(?:approved|authori[sz]ed|granted|已批准|已通过|审[批核]通过)']
  not_approved: ['[:：=]\W*(?:rejected|denied|declined|refused|已驳回|已拒绝)']
