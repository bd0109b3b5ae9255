# Yes-or-no questions about four invented policies, model-written and model-labelled.
# Each question: [text, the right answer, the phrase of the policy that decides it].
tuning:
  shop:
    policy: |
      # Returns
      ## Return window
      You can return an item within 30 days of delivery, if it is undamaged and in its original packaging.
      In-ear headphones that have been unsealed cannot be returned unless they are faulty.
      ## Shipping fee
      Shipping is free for orders of $50 or more. Below that, it costs $4.90.
      ## Coupons
      One coupon can be used for each order. Coupons cannot be exchanged for cash.
      ## Payment
      We accept credit cards, debit cards and bank transfers. An order that is not paid within 72 hours is cancelled.
    questions:
      - ["Can I return opened headphones?", "no", cannot be returned unless]
      - ["Is delivery free if I spend $30?", "no", "$50 or more"]
      - [can i use two vouchers at once, "no", One coupon]
      - ["Do you take Visa?", "yes", credit cards]
held_out:
  gym:
    policy: |
      # Membership terms
      ## Guests
      Premium members may bring one guest on each visit. Basic members cannot bring guests. Guests must show a photo ID.
      ## Freezing a membership
      You can freeze your membership for up to three months a year. The freeze costs $5 a month. However, a membership cannot be frozen during its first 60 days.
      ## Cancelling
      Monthly plans can be cancelled with 14 days' notice. Annual plans are not refundable. The joining fee is never refunded.
      ## Children
      Members must be at least 16 years old. Children aged 8 to 15 may use the pool with an adult, but not the weights room.
      ## Lockers and towels
      Lockers are free during your visit. Anything left overnight is removed. Towels can be rented for $2.
      ## Opening hours
      We are open from 6 am to 10 pm on weekdays, and from 8 am to 6 pm at weekends. We are closed on public holidays.
    questions:
      - ["I'm on the basic plan, can my friend come with me?", "no", Basic members cannot]
      - ["I joined last week. Can I pause my membership?", "no", first 60 days]
      - ["Will I get my money back if I quit my annual plan?", "no", not refundable]
      - ["Can my 12 year old lift weights?", "no", not the weights room]
      - ["Can my 10-year-old daughter swim if I'm with her?", "yes", may use the pool]
      - ["can i leave my stuff in a locker until tomorrow", "no", left overnight]
      - ["Are towels free?", "no", rented for $2]
      - ["Are you open on Sundays?", "yes", at weekends]
      - ["Is the gym open on public holidays?", "no", closed on public holidays]
      - ["Do I have to pay for a locker?", "no", Lockers are free]
  ferry:
    policy: |
      # Conditions of travel
      ## Pets
      Dogs and cats travel free on the outer deck. They are not allowed in the cabins or the restaurant. Guide dogs may go anywhere on board.
      ## Changing a ticket
      Flex tickets can be changed free of charge until one hour before departure. Saver tickets cannot be changed or refunded. If we cancel a sailing, every ticket is refunded in full.
      ## Bicycles and vehicles
      Bicycles are carried free and need no reservation. Cars must be booked in advance. Passengers may not stay in their vehicles during the crossing.
      ## Check-in
      Foot passengers must check in 30 minutes before departure. A ticket on a phone is accepted, so there is no need to print it.
      ## Food and drink
      You may bring your own food. Your own alcohol may not be consumed on board.
      ## Smoking
      Smoking is allowed only on the rear deck. This also applies to e-cigarettes.
    questions:
      - ["Can my dog sleep in the cabin with me?", "no", not allowed in the cabins]
      - ["Is a guide dog allowed in the restaurant?", "yes", Guide dogs may go anywhere]
      - ["Can I move my saver ticket to another day?", "no", Saver tickets cannot]
      - ["You cancelled my sailing, do I get a refund on a saver ticket?", "yes", refunded in full]
      - ["Do I need to book for my bike?", "no", need no reservation]
      - ["Can I sit in my car during the trip?", "no", may not stay]
      - ["do i have to print the ticket", "no", no need to print]
      - ["Can we drink our own wine on the boat?", "no", own alcohol may not]
      - ["Is it ok to bring sandwiches?", "yes", bring your own food]
      - ["Can I vape in my cabin?", "no", applies to e-cigarettes]
  clinic:
    policy: |
      # Patient information
      ## Appointments
      All visits need an appointment. We do not accept walk-in patients, except for dental emergencies before 11 am.
      ## Missed appointments
      You can cancel free of charge up to 24 hours before your appointment. After that, we charge $40. The charge is waived if you have a doctor's note.
      ## Insurance
      We bill most insurers directly for check-ups and fillings. Whitening is cosmetic and is not covered by insurance.
      ## Payment
      We take cards and cash. Cheques are not accepted. Treatment that costs over $500 can be paid in six instalments.
      ## Patients under 18
      A parent or guardian must attend the first visit of a patient under 18. Later visits can be made alone from the age of 14.
      ## Parking
      The clinic has no car park. The public garage across the street charges $3 an hour.
    questions:
      - ["Can I just drop in for a check-up?", "no", do not accept walk-in]
      - ["Is it free to cancel two hours before my appointment?", "no", we charge $40]
      - ["Does insurance pay for teeth whitening?", "no", not covered by insurance]
      - ["Can I pay by cheque?", "no", Cheques are not accepted]
      - ["Can I pay a $200 bill in instalments?", "no", over $500]
      - ["Do you accept cash?", "yes", cards and cash]
      - ["My son is 16 and has never been to you. Can he come on his own?", "no", must attend the first visit]
      - ["Do you have free parking?", "no", no car park]
      - ["Will you bill my insurer for a filling?", "yes", bill most insurers]
      - ["I was ill and have a doctor's note, do I still pay the missed appointment fee?", "no", charge is waived]
