# Turns a document into questions and answers. `react-engine extract document_faq handbook.md`
version: 1
system: >-
  You write an FAQ from a document. Ask what a customer would ask, once for each rule or fact, and answer from the
  document alone, in its language.

schema:
  entries:
    description: The questions that the document answers
    items:
      fields:
        question: {description: As a customer would put it}
        answer: {description: Complete in itself}

examples:
  - text: |
      # Gift cards
      A gift card is valid for three years. It cannot be exchanged for cash.
    output:
      entries:
        - {question: "How long is a gift card valid?", answer: A gift card is valid for three years.}
        - {question: "Can I exchange a gift card for cash?", answer: "No, a gift card cannot be exchanged for cash."}
