# Model-written and model-labelled requests for make_support_tasks.py. Each list is dealt in turn into two sets:
# `tuning` may be looked at while changing the agent, and `held-out` may not.
status:
  - Has {order} gone out yet?
  - What's happening with order {order}?
  - I'd like an update on {order}, please.
  - Where does my order {order} stand?
  - "{order} - status?"
  - Good morning, could you look into {order} and tell me how far along it is?
  - Is there any progress on {order}?
  - hey can u see what state {order} is in
  - Tell me the current state of purchase {order}.
  - I placed order {order} a while ago. How is it going?
  - Just checking in about {order}
  - Please let me know where things are with {order}.
ask_first:
  - ["What happened to my order?", "{order}"]
  - ["I'm waiting for a package. Any news?", "The order is {order}."]
  - ["Can you tell me the status of my last purchase?", "Yes, it's {order}"]
  - ["I ordered a desk lamp and want to know where it is.", "order {order}"]
  - ["Has my stuff shipped?", "ok, {order}"]
  - ["I need an update on an order.", "My order number is {order}"]
  - ["How is my backpack order coming along?", "It should be {order}."]
  - ["Please look up my order for me.", "Here you go: {order}"]
  - ["Hello, I want to check on something I bought.", "{order}, thanks"]
  - ["Is my order on its way?", "The number is {order}"]
  - ["I haven't heard anything about my jigsaw puzzle.", "that would be {order}"]
  - ["What's the status of my order?", "Sure. {order}"]
tracking:
  - Do you have a tracking number for order {order}?
  - Send me the tracking ID of {order}.
  - How can I track {order}?
  - tracking for {order} pls
  - Which tracking code belongs to {order}?
  - I'd like to follow my parcel. What's the tracking number on {order}?
  - The carrier wants the tracking reference of {order}. What is it?
  - Could you look up the shipment tracking number for {order}?
  - For {order}, what's the tracking no.?
  - I lost the tracking number of my order {order}.
  - Can I get the tracking info for {order}?
  - Please tell me the parcel's tracking id, the order is {order}
paid:
  - What did {order} come to?
  - How much was I charged for order {order}?
  - What's the amount I spent on {order}?
  - Can you tell me the price of order {order}?
  - total for {order}?
  - How much did order {order} cost me?
  - I need the amount paid on {order} for my records.
  - What was the bill for {order}?
  - How much money did I put down for {order}?
  - Please tell me the order total of {order}.
  - How expensive was {order}?
  - What did I end up paying for {order}?
share:
  - How much is {percent}% of order {order}?
  - I've been offered a {percent}% refund on {order}. What does that come to?
  - What would {percent} percent of my payment for {order} be?
  - Work out {percent}% of the total of {order} for me.
  - Your colleague said I'd get {percent}% of {order} as credit. How much is it?
  - For order {order}, how many dollars is a {percent}% refund?
  - A {percent}% rebate on {order} is how much?
  - If I get {percent}% back from {order}, what's the amount?
  - Can you calculate {percent}% of the price of {order}?
  - I am owed {percent}% of what {order} cost. How much do you owe me?
sum:
  - "{count} units at ${price} each. Total?"
  - What's {count} multiplied by {price}?
  - If one costs ${price}, how much are {count}?
  - How much would {count} mugs cost at ${price} per mug?
  - Calculate {count} x {price}
  - I'm buying {count} pieces for {price} dollars each. What will I pay?
  - Price for {count} at {price} apiece?
  - Each one is ${price} and I need {count}. What's the total cost?
  - Please multiply {price} by {count}.
  - What is the total for {count} copies priced at ${price}?
cancel:
  - I'd like to cancel {order}.
  - Could you cancel my order {order}? I found it cheaper elsewhere.
  - Order {order} was a mistake, please cancel.
  - cancel {order} pls
  - Please call off order {order}.
  - I changed my mind about {order}. Can you cancel it?
  - I want order {order} cancelled.
  - Don't ship {order}, I want to cancel.
  - Can I still cancel {order}? If so, do it.
  - I no longer want {order}. Please cancel the order.
policy:
  - ["How long until I get my money back if I cancel an order paid with PayPal?", [5 to 7, 5-7, five to seven]]
  - ["When will a cancelled order be refunded to my credit card?", [5 to 7, 5-7, five to seven]]
  - ["Which orders can be cancelled?", [pending]]
  - ["What status does an order need to have to be exchanged?", [delivered]]
  - ["How fast is the refund to a gift card when I cancel?", [immediate]]
  - ["Which kinds of payment can I use?", [paypal]]
  - ["What reasons are accepted for a cancellation?", [no longer needed, by mistake]]
  - ["In what status can an order be modified?", [pending]]
  - ["Where does the refund go when I return something?", [original payment]]
  - ["If I paid with a gift card and cancel, when am I refunded?", [immediate]]
  - ["When is an order eligible for a return?", [delivered]]
  - ["Which time zone do you use?", [est]]
