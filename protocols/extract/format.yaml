# The extraction format: one JSON object per text. SPEC.md specifies it; en.yaml and zh.yaml contain the text templates.
# Agents cannot select this format, so the file is not named protocol.yaml. Omitted keys are inherited from `react`.
version: 1
stop: []

# Engine labels that are escaped at the start of a document line.
prefixes: {schema: Schema, text: Text}
aliases: {text: [文本]}
reserved: [Correction, System, Assistant, 纠正]

# Strings that are parsed as null. Each must match the whole value, case-insensitively.
nothing:
  - ''
  - 'null|none|nil|n/a|unknown|unspecified'
  - 'not (?:mentioned|specified|stated|given|provided|available|applicable|found)\.?'
  - '无|未知|未提及|未提供|未说明|不详'
