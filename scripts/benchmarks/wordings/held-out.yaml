# Model-written and model-labelled requests for make_support_tasks.py. Once one has led to a change, it belongs in
# tuning.yaml, and a new one takes its place.
status:
  - It's been a week and no email about {order}. Are you still working on it?
  - not sure if {order} is on the truck or still sitting with you
  - The app won't load for me, what does your system show for {order}?
  - Order {order} is a birthday present so I'm getting nervous, has it been dispatched?
  - Following up on {order} from Monday.
  - "Ref {order}. Shipped or not?"
ask_first:
  - ["still no sign of the boots i paid for", "one sec... {order}"]
  - ["My mum ordered through my account and asked me to chase it up.", "She wrote down {order}"]
  - ["I ordered a backpack a while back and heard nothing since. What is going on?", "{order}"]
  - ["Good evening, are you able to see whether my blender is packed?", "On the receipt I have {order}."]
  - ["order status", "sorry, forgot to add it: {order}"]
  - ["I'm going away on Friday and need to know how far my order has got.", "I think you mean this one, {order}?"]
tracking:
  - The courier's site has a box for a tracking number and all I have is {order}.
  - My building's mailroom can't find {order} without the tracking no, can you paste it here
  - never got a tracking link for {order}
  - "Order {order}: under what number was it shipped? I want to trace it."
  - Hi, I deleted the shipping text by accident. Tracking ID on {order}?
  - I'm filing a claim with the carrier about {order} and the form requires its tracking number.
paid:
  - Doing my expenses, what figure should I put for {order}?
  - There's a charge on my statement I don't recognise. How much did you take for {order}?
  - whats the grand total on {order}
  - My roommate is paying me back for {order}, so I need to know the full price.
  - Lost the receipt for {order}. How many dollars was it?
  - Before I check my bank, tell me the payment you received for order {order}.
share:
  - The box for {order} was dented and your email offers {percent}% back. In dollars that's what?
  - My brother covers {percent}% of {order}. What's his part?
  - Say there's a {percent}% restocking fee on {order}, how big would the fee be?
  - my card gives {percent}% cashback, how much do i earn on {order}
  - Work reimburses {percent} percent of order {order}. What amount should I claim?
sum:
  - Ordering for my class, {count} kits, ${price} a kit. What should I budget?
  - quick maths, {count} lots of {price}
  - The candles are listed at ${price}. Suppose I take {count}, what do I owe?
  - Can you quote me {count} keyboards at a unit price of ${price}?
  - There are {count} of us and everyone wants the ${price} hoodie, so how much is that together?
cancel:
  - My son placed {order} without asking me. Please get it cancelled.
  - Got one as a gift today so scrap order {order}
  - "Cancellation request for {order}, reason: ordered by mistake"
  - We're moving and won't be here for {order}, so I have to cancel, sorry.
  - hi, i'd like to withdraw my order {order} before it ships
policy:
  - ["I used my Visa and I'm thinking of cancelling. How many days would I be out of pocket?", [5 to 7, 5-7, five to seven]]
  - ["At what point is it still possible to change the shipping address on an order?", [pending]]
  - ["How will I get the instructions for sending an item back?", [email]]
  - ["What details do you need to verify who I am?", [email, zip]]
  - ["What will my order show as once I've asked for an exchange?", [exchange requested]]
  - ["How many times am I allowed to change the items in one order?", [once, one time]]
