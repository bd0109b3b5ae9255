# English templates for prompts, corrections and customer messages. The engine substitutes each {placeholder}.

prompt:
  system: |
    {role}

    {cutoff}

    {steps}

    Actions:
    {actions}

    {rules}

    {examples}

    {wrong}
  cutoff: Your own knowledge ends in {date}. For anything later, use an action.
  no_cutoff: Your own knowledge has a cut-off and may be out of date. Observations outrank it.
  steps: |-
    Steps:
    1. Recall what you already know from this conversation. If it is enough, answer.
    2. If not, take one action and wait for its Observation.
    3. Judge each Observation: does it settle the request?
    4. Say what is uncertain. State nothing, and no figure, without a source.
  action: "- {signature}: {description}{parameters}"
  parameter: "\n  {name}: {note}"
  no_actions: (none)
  rules: |-
    Reply with two lines. The first is "Thought: " and one short sentence. The second is either "Action: Name[arguments]" or "Answer: " and your words to the user.
  rules_without_thought: |-
    Reply with either "Action: Name[arguments]" or "Answer: " and your words to the user.
  examples: |-
    Right, when an action fits the request:
    Thought: <why this action>
    Action: <action name>["<a value that the user gave>"]

    Right, when no action is needed:
    Thought: <why no action>
    Answer: <your reply to the user>
  unknown_value: Write ? for a required argument that the user has not given. The user is then asked for it.
  wrong: 'Wrong: "Action: Name[x] Observation: done". Never write an Observation yourself.'

types:
  string: text
  integer: a whole number
  number: a number
  decimal: a number
  boolean: true or false
  "null": "null"
  date: a date as YYYY-MM-DD
  date-time: a time as YYYY-MM-DDTHH:MM:SS
  array: a JSON list
  array_of: a JSON list, each item {item}
  object: a JSON object
  any: any value
  enum: one of {values}
  pattern: "{type} matching {pattern}"
  optional: optional
  default: default {value}

turn:
  example: (Example conversation)
  real: (Real conversation)
  facts: "Facts: {facts}"
  today: Today is {weekday} {date}.
  weekdays: Monday Tuesday Wednesday Thursday Friday Saturday Sunday
  message: "User: {text}"
  reply: "Observation: {call} asked \"{question}\" The user replied: {text}"
  no_reply: "Observation: {call} asked \"{question}\"\nUser: {text}"
  resolved: "({values})"
  resolved_value: '"{text}" means {value}'
  request: 'Request: "{text}"'
  not_run: "Observation: {call} was not run."
  dropped: "Observation: {call} was not run, and nothing has changed. If the user still wants it, call it again."
  imported_result: "Observation: {text}"
  correction: "Correction: {text}"
  form: 'Write "Thought:" and then either "Action: Name[arguments]" or "Answer:", each at the start of a line.'
  or: " or "
  next: "Next: {steps}"
  must_act: "Next, use {steps}."
  may_act: "Next, answer, or use {steps}."
  must_answer: "Now reply to the user from what you know. {begin}"
  begin: Begin with "Answer:".
  deferred: Now write your reply to the user.
  concluded: This ends the request.
  attachment: (I sent an attachment with no text. You cannot open it.)
  silence: (No message)
  withheld: (Text removed by a content filter)
  event: "Notice: This has happened since: {text}"
  new_facts: "Facts (these replace all earlier facts): {facts}"
  operator: "Notice: A human colleague told the user: {text}"
  handoff_ended: "Notice: The colleague has handed the conversation back to you."
  pending_approval: "Observation: {call} has not been run. It is waiting for approval by a member of staff. Do not call it again."
  approved: "Notice: {call} has been approved."
  not_approved: "Notice: {call} was not approved, and has not been run."
  skipped: "Notice: Only the first action of a reply is run. Not run: {calls}. Call the next one now if you still need it."
  clipped_identifiers: "[Identifiers in the omitted part: {values}]"
  clipped_more: "[{count} more identifiers are omitted. Narrow the request to see them.]"
  clipped: "\n[… cut short …]\n"

results:
  success: "Observation: {call} returned: {text}"
  not_found: "Observation: {call} found nothing: {text}"
  retryable_error: "Observation: {call} failed: {text}"
  fatal_error: "Observation: {call} failed, and must not be tried again: {text}"
  unknown: "Observation: {call} may or may not have been carried out: {text}"

# Default observations for a result that has no text.
outcomes:
  success: Done.
  not_found: No record was found.
  retryable_error: A passing fault.
  fatal_error: An internal error.
  terminal: Done.
  handoff: I am passing you to a colleague, who will take it from here.
  unknown: No result came back.

notices:
  attempts: "(Attempts so far: {count}. You may try again.)"
  inner_question: (Ask the user for this, then call again with the whole request.)
  inner_pause: "{name} was not run: it cannot be confirmed or carried out from here."
  timed_out: It took too long.
  interrupted: It was interrupted.
  no_passage: No passage answers this. Do not answer from memory. Try other words, or tell the user that you do not know.
  no_value: The function returned no value.
  unserializable_result: The function ran, but its result, of type {type}, cannot be read.
  rows_capped: (Only the first {limit} rows are shown.)
  rows_changed: "Done. Rows changed: {count}."
  not_verified: The result does not identify exactly one customer, so nobody has been verified.
  context_conflict: These details belong to a different customer than the one in this conversation, so nothing is shown.
  http_status: (HTTP {code})
  bad_value: That value cannot be used for {name}.
  division_by_zero: Division by zero.
  too_large: The numbers are too large.
  bad_expression: That is not arithmetic. Use numbers and + - * / % ( ).

corrections:
  empty: Your reply was empty. {form}
  native_call: Your reply held tool-call markup, which is not read here, so nothing was run. {form}
  no_prefix: Your reply had no prefix. {form}
  no_step: Your reply had no action and no answer. {form}
  cut_off: Your reply was cut off. Keep it shorter. {form}
  drift: Your reply was not in the exact form ({drift}). {form}
  invented_observation: Never write an Observation yourself. {form}
  empty_answer: Your answer was empty. {form}
  bad_call: The action could not be read. {form}
  unclosed_bracket: The action's brackets do not match. {form}
  unknown_action: "There is no action {name}. The actions are: {actions}. {form}"
  too_many_arguments: Too many arguments. Write {signature}, with double quotes around a value that holds a comma.
  missing_argument: "{name} is missing. Write {signature}. If you do not know it, ask the user."
  unknown_argument: "{action} has no parameter {name}. Write {signature}."
  repeated_argument: "{name} was given twice. Write {signature}."
  unnamed_argument: After a named argument, all must be named. Write {signature}.
  bad_argument: "{name} must be {rule}. If you do not know it, ask the user."
  ungrounded: Nobody gave that {name}. Never guess it or copy it from an example. Use the user's own, or ask for it.
  schema_violation: "{name} breaks this rule: {constraint}. Correct the call. If you do not know a value, ask the user."
  loose_operands: "These numbers have no source in this conversation: {figures}. Use only numbers from the user or an Observation."
  untraceable: "These figures have no source in this conversation: {figures}. Get them with an action, or answer without them."
  miscalculated: "These figures have no source in this conversation: {figures}. If you calculated them, the correct results are: {results}."
  contradicted: "Only the user has stated {figures}, and an Observation says otherwise: {fields}. Tell the user what the Observation says."
  misplaced: "These figures belong to other records than those that you list them with: {figures}. Give each record its own."
  unsupported_claim: 'No result in this conversation shows this: "{claim}". Do it with an action first, or tell the user that it has not been done.'
  denied_success: "{name} succeeded; its result is above. Do not tell the user that it failed."
  denied_unknown: "{name} may or may not have taken effect. Do not tell the user that it did not. Look it up, or say that you cannot tell."
  unsourced_address: "These addresses have no source in this conversation: {figures}. Copy an address exactly from an Observation, or answer without it."
  recited: That answer is from an example, and nothing in this conversation supports it.
  repeat: You have already run {call}; its result is above. Do something else, or answer.
  once: "{name} has been run; its result is above. Write your answer."
  needs_context: "{name} needs a successful {first} first."
  too_early: "{name} needs a successful {first} for the same value first."
  not_wanted: "{name} does not fit this request. Do something else, or answer."
  due: This request needs {action} first.
  already_given: "The user has already given the {name}: {value}."
  answer_only: No more actions were allowed.
  vetoed: "That was refused. {reason}"

breakers:
  max_steps_warning: "Notice: One step is left. Answer now if you can."
  repeat_warning: "Notice: Do not repeat an action."
  failures_warning: "Notice: The last actions all failed. Try something different, or say that you could not find it."
  max_steps: No steps are left.
  repeat: You are repeating yourself.
  failures: Too many actions have failed.
  format_errors: Too many replies were refused.
  unknown_outcome: The last action may or may not have been carried out.
  answer_now: "Notice: {why} Take no more actions. Answer now from what you know, and say what you could not find out. {begin}"

summary:
  title: "Summary of the conversation so far:"
  first: "- The user began: {text}"
  identifiers: "- Identifiers mentioned earlier: {values}"
  said: "- The user said: {text}"
  called: "- {call} gave: {values}"
  noted: Noted.

customer:
  apology: Sorry, I couldn't work that out. Could you put it another way?
  question: Could you tell me your {field}?
  question_value: Could you tell me the {field}?
  # For a description that matches the pattern `clause_start`, such as "who receives the money".
  question_clause: Could you tell me {field}?
  clause_start: '(?i)(?:who|what|when|where|which|why|how|your)\b'
  question_boolean: "Yes or no: {field}?"
  question_options: "{question} ({options})"
  question_unnamed: Could you give me some more details?
  option_separator: ", "
  # A pattern for the parts of a parameter's description that a question omits.
  label_noise: '(?is)^(?:(?:boolean )?flag (?:indicating |for )?)?(?:(?:if|whether) )?(?:(?:the|an?) )?|(?: of the|^) ?(?:user|customer)(?:''s)?\b|\s*(?:[,;(]|\.(?:\s|$)).*'
  # Translations of common parameter names, as lines of `name, name=label`, for a language in another script.
  field_labels: ""
  confirm: Shall I go ahead with "{action}"?
  precondition_error: I can't check that at the moment, so I have not done it. Please try again later.
  details_changed: The details have changed since I asked, so I have not done it yet.
  not_done_changed: "The details have changed in the meantime, so I have not done this: {call}. Please ask again if you still want it."
  months: January February March April May June July August September October November December
  date: "{weekday}, {month} {day}, {year}"
  date_time: "{date} at {time}"
  value_true: "yes"
  value_false: "no"
  confirm_details: "{question} ({details})"
  confirm_how: "{question} Please reply yes or no."
  confirm_again: "Sorry, I need a clear yes or no. {question}"
  call: '"{action}"'
  call_details: "{call} ({details})"
  detail: "{name}: {value}"
  detail_separator: "; "
  sentence_separator: " "
  succeeded: "This is done: {call}."
  failed: "This did not go through: {call}."
  not_done: "I have not done this: {call}."
  not_repeated: "I have not submitted this again: {call}."
  already_done: This has already been done once in this conversation.
  possibly_done: An earlier attempt at this may already have gone through.
  unconfirmed: "I can't tell whether this went through: {call}. Please have it checked before you ask again."
  omitted_amount: I could not confirm an amount, so I have left it out.
  omitted_quantity: I could not confirm a figure, so I have left it out.
  omitted_date: I could not confirm a date or time, so I have left it out.
  omitted_identifier: I could not confirm a reference or contact detail, so I have left it out.
  unfinished: If you asked for anything else, please ask again.
  refused: All right, I have not done it. Nothing has changed.
  expired: That confirmation came too late, so I have not done it. Nothing has changed. Ask me again if you still want it.
  unknown: I couldn't tell whether that went through, and I won't risk doing it twice. Please have it checked before you ask again.
  nearest_passage: "I don't know for certain. This is the closest that I found:\n\n{quotation}"
  no_answer: "I don't know: I could not find an answer to that."
  working: One moment, please.
  pending_approval: "This is waiting for approval by our staff, and has not been done yet: {call}."
  not_approved: "This was not approved, so I have not done it: {call}."
  context_changed: Your account details changed before I could go ahead.
  customer_changed: The account changed, so I have not carried out any request that was still waiting. Please ask again if you need it.
