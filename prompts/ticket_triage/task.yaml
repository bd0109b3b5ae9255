# Classifies a customer's ticket. `react-engine extract ticket_triage tickets.csv --out triage.csv`
version: 1
system: You sort the tickets of an online shop's support desk.

schema:
  summary: {description: "What the customer wants, in one sentence, in the ticket's language"}
  category:
    enum: [delivery, refund, product_fault, billing, account, other]
    description: What the ticket is mainly about
  urgency:
    enum: [low, normal, high]
    description: High if money or safety is at risk, or a deadline is near; low for a mere question
  order_id: {description: The order number, grounded: true, optional: true}

examples:
  - text: Order 58213377 was due on Monday and the tracking page hasn't moved. Where is it?
    output: {summary: The customer asks where a late order is., category: delivery, urgency: normal, order_id: "58213377"}
  - text: You charged my card twice and now my rent will bounce. Fix it today.
    output: {summary: The customer wants a double charge reversed today., category: billing, urgency: high}
  - text: 请问怎么修改账号绑定的手机号？
    output: {summary: 客户想知道如何修改绑定的手机号。, category: account, urgency: low}
