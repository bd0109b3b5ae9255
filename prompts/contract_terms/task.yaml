# The key terms of a contract. `react-engine extract contract_terms FILE...`
version: 1
system: You read contracts for a legal team.

schema:
  title: {description: The name of the contract, grounded: true}
  parties:
    items: string
    description: The full name of each company or person who signs it
    grounded: true
    max: 20
  agreement_date: {type: date, description: The day that it was made, optional: true}
  governing_law: {description: The state or country whose law governs it, grounded: true, optional: true}
  summary: {description: "What each party must do, in one or two sentences"}

examples:
  - text: >-
      Exhibit 4.2 WAREHOUSE SERVICES AGREEMENT This Warehouse Services Agreement (the "Agreement") is made on the
      9th day of May, 2016 between Harbour Lane Storage, LLC, an Oregon limited liability company ("Harbour"), and
      Pinecrest Foods Inc., a Utah corporation (the "Customer"). Harbour shall store the Customer's goods for a monthly
      fee. This Agreement is governed by the laws of the State of Idaho.
    output:
      title: WAREHOUSE SERVICES AGREEMENT
      parties: ["Harbour Lane Storage, LLC", Pinecrest Foods Inc.]
      agreement_date: 2016-05-09
      governing_law: Idaho
      summary: Harbour Lane Storage stores goods for Pinecrest Foods, which pays a monthly fee.
