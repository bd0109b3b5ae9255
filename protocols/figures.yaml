# The lexicon of the figure check. English and Chinese are both always active, so an answer in one language
# is traced to a source in the other. Entries are lowercase literals, except `idioms`, which are regular expressions.

numbers:
  {zero: 0, one: 1, two: 2, three: 3, four: 4, five: 5, six: 6, seven: 7, eight: 8, nine: 9, ten: 10, eleven: 11,
   twelve: 12, thirteen: 13, fourteen: 14, fifteen: 15, sixteen: 16, seventeen: 17, eighteen: 18, nineteen: 19,
   twenty: 20, thirty: 30, forty: 40, fifty: 50, sixty: 60, seventy: 70, eighty: 80, ninety: 90,
   零: 0, 〇: 0, 一: 1, 二: 2, 两: 2, 兩: 2, 三: 3, 四: 4, 五: 5, 六: 6, 七: 7, 八: 8, 九: 9,
   壹: 1, 贰: 2, 叁: 3, 肆: 4, 伍: 5, 陆: 6, 柒: 7, 捌: 8, 玖: 9}
scales:
  {dozen: 12, hundred: 100, thousand: 1000, million: 1000000, billion: 1000000000, trillion: 1000000000000,
   十: 10, 拾: 10, 百: 100, 佰: 100, 千: 1000, 仟: 1000, 万: 10000, 萬: 10000, 亿: 100000000, 億: 100000000}
# Scale suffixes, recognized only after digits. They are ambiguous with units: 4k, 5m.
short_scales: {k: 1000, m: 1000000, b: 1000000000, bn: 1000000000, w: 10000}
point: [point, 点, 點]
joiners: [and]
half: [and a half, 半]
percent_before: [百分之]
fraction: [分之]

# Words that are parsed as numbers in a source, but not in an answer.
implied:
  {half: 0.5, halves: 0.5, quarter: 0.25, quarters: 0.25, once: 1, single: 1, twice: 2, double: 2, both: 2, pair: 2,
   couple: 2, triple: 3, thrice: 3, first: 1, second: 2, third: 3, thirds: 3, fourth: 4, fifth: 5, sixth: 6, seventh: 7,
   eighth: 8, ninth: 9, tenth: 10, free: 0, 半: 0.5, 双: 2, 俩: 2, 仨: 3, 免费: 0, 包邮: 0, 免运费: 0}
# Articles that are parsed as numbers before a unit in a source: "a week".
articles: {a: 1, an: 1, half a: 0.5, half an: 0.5, 半: 0.5}

# Unit names by group. The code depends on the group names.
units:
  percent: ['%', percent, per cent, pct, 个百分点]
  tenths: [成]
  discount: [折]
  money:
    [dollar, dollars, buck, bucks, euro, euros, pound, pounds, yuan, yen, francs, rupees, pesos, dirhams, usd, eur, gbp, cny,
     rmb, 元, 块, 圆, 美元, 欧元, 英镑, 日元, 韩元, 港元, 港币]
  cents: [cent, cents, 美分]
  second: [seconds, sec, secs, 秒]
  minute: [minute, minutes, min, mins, 分钟, 分鐘]
  hour: [hour, hours, hr, hrs, h, 小时, 个小时, 小時, 个钟头]
  day: [day, days, calendar day, calendar days, more day, more days, full days, night, nights, d, 天, 日, 晚, 个自然日]
  workday: [business day, business days, working day, working days, workday, workdays, 个工作日, 工作日, 個工作日]
  week: [week, weeks, 周, 週, 星期, 个星期, 个礼拜]
  month: [month, months, 个月, 個月, 期]
  year: [year, years, yr, yrs, 年, 周年, 岁]
  mm: [mm, millimeters, millimetres, 毫米]
  cm: [cm, centimeters, centimetres, 厘米, 公分]
  m: [m, meter, meters, metre, metres, 米]
  km: [km, kilometers, kilometres, 公里, 千米]
  inch: [inch, inches, 英寸, 寸]
  foot: [ft, foot, feet, 英尺]
  mile: [mile, miles, 英里]
  mcg: [mcg, micrograms, 微克]
  mg: [mg, milligram, milligrams, 毫克]
  g: [g, gram, grams, 克]
  jin: [斤]
  kg: [kg, kgs, kilo, kilos, kilogram, kilograms, 千克, 公斤]
  lb: [lb, lbs, 磅]
  oz: [oz, ounce, ounces, 盎司]
  ml: [ml, milliliters, millilitres, 毫升]
  l: [l, liter, liters, litre, litres, 升]
  mb: [mb, megabytes]
  gb: [gb, gigabytes]
  tb: [tb, terabyte, terabytes]
  mp: [mp, megapixel, megapixels]
  mah: [mah, 毫安]
  w: [w, watt, watts, 瓦]
  kw: [kw, kilowatts, 千瓦]
  v: [v, volt, volts, 伏]
  hz: [hz, 赫兹]
  times: [x, 倍]
  k: [k]
  bn: [bn, b]
  count:
    [pc, pcs, p, kb, kwh, khz, mhz, ghz, mbps, mph, rpm, db, bar, psi, kpa, wh, lumens, dpi, fps, 吨, 度, 积分,
     个, 個, 件, 笔, 条, 张, 次, 台, 部, 份, 位, 名, 人, 单, 双, 套, 箱, 盒, 瓶, 包, 本, 只, 副, 家, 款, 种, 项, 层, 楼, 间,
     片, 粒, 颗]
# Convertible units and their conversion factors.
sizes:
  {cents: {money: 0.01}, second: {time: 1}, minute: {time: 60}, hour: {time: 3600}, day: {time: 86400, days: 1},
   workday: {days: 1}, week: {time: 604800}, month: {time: 2592000, months: 1}, year: {time: 31536000, months: 12},
   mm: {length: 1}, cm: {length: 10}, m: {length: 1000}, km: {length: 1000000}, inch: {inches: 1}, foot: {inches: 12},
   g: {mass: 1, gb: 1}, jin: {mass: 500}, kg: {mass: 1000}, lb: {lb: 1, money: 1}, ml: {volume: 1}, l: {volume: 1000},
   kw: {w: 1000}, mg: {mass: 0.001}, mcg: {mass: 0.000001}}
# Factors for conversions whose result is rounded, by dimension.
conversions:
  mass: {g: 1, jin: 500, kg: 1000, lb: 453.59237, oz: 28.349523}
  length: {mm: 1, cm: 10, m: 1000, km: 1000000, inch: 25.4, foot: 304.8, mile: 1609344}
  binary_data: {mb: 1, gb: 1024, tb: 1048576}
  decimal_data: {mb: 1, gb: 1000, tb: 1000000}
# Currency names that are also the unit `lb`.
pound_words: [pound, pounds]
# The unit of a bare number, by the last word of its field name.
field_units:
  {price: money, cost: money, fee: money, fare: money, deposit: money, paid: money, rent: money, usd: money, eur: money,
   cny: money, 价格: money, 单价: money, 金额: money, 押金: money, 定金: money, 费用: money, 费: money,
   kg: kg, lb: lb, lbs: lb, grams: g, mg: mg, mcg: mcg, ml: ml, km: km, cm: cm, mm: mm, gb: gb, mb: mb,
   seconds: second, minutes: minute, hours: hour, days: day, weeks: week, months: month, 天数: day}
# Field names that give a dimension but no unit. Their numbers are neither money nor durations.
measure_fields: [weight, height, quantity, qty, stock, 体重, 重量, 数量, 库存]
# Occurrences per day, and the words around them (schedules.py).
frequency_words: {once: 1, twice: 2}
occurrence_nouns: [times, doses, x, 次]
daily_words: [a day, per day, each day, every day, daily, 每天, 每日, 一天, 一日]
single_dose_words: [per dose, each dose, each time, at a time, every, morning, evening, 每次, 一次, 每顿, 早, 晚]
dose_nouns: [dose, doses, tablet, tablets, pill, pills, capsule, capsules, drops, 片, 粒, 滴, 剂]
# Units that are recognized only with no space after the digits: 13in, 30s.
attached_units: [in, s]
# Currency units after which a digit means tenths: 九块九.
tenths_follow: [块, 元]
# Labels, such as column names, that mark the following unitless number as hundredths.
minor_units: [cents, _fen]
# Labels that mark the following number as money, so that a price of 18.90 is not rounded to 19 GB.
prices: [price, amount, balance, cost, paid, fee, refund, 价格, 金额, 单价, 余额]
# A number before a plural is a count. These words end in s but are not plurals.
not_plurals: [this, does, includes, covers, applies, remains, comes, goes, gets, means, seems, sounds, looks, works, thanks]
currencies: [$, ¥, ￥, €, £, ₹, ₩, usd, eur, gbp, cny, rmb]
ranges: [to, or, through, '-', –, —, '~', 到, 至, 或]

# Approximation words before or after a number, which allow coarser rounding: "about 1,700" for 1,734.
hedges: [about, around, roughly, approximately, approx., nearly, almost, close to, '~', ≈, 约, 約, 大概, 近, 差不多]
hedges_after: [左右, 上下, or so]
# Lower-bound words, which allow rounding down: "over 1,700" for 1,780.
floors: [over, more than, above, 超过, 逾]
floors_after: [多, 余, +]
# Markers for digits that are the suffix of a longer number.
tails: [ending, ends, last four, last 4, 尾号, 尾数, 后四位, 末四位, 后4位, 末4位, '**', xx, ••, ..., …]
tails_after: [结尾]
# Labels that mark the following digits as an identifier, not a quantity.
labels: [id, no., number, code, zip, phone, tel, sku, last_four, 号, 码, 电话, 邮编, 手机]
copulas: [是, 为]
# Nouns that mark the following digits as an index, not a count.
numbered: [size, address, line, suite, room, floor, gate, seat, model, version, page, level, tier, zone, aisle]
# Change and comparison words. A list item that contains one may use another row's figures.
changes:
  [→, exchange, exchanging, replace, replacing, replacement, change, changing, swap, swapped, swapping, switch,
   switched, upgrade, upgrading, modify, modified, modification, instead, than, vs, before, 换, 改, 升级, 比, 之前]

months:
  {january: 1, jan: 1, february: 2, feb: 2, march: 3, mar: 3, april: 4, apr: 4, may: 5, june: 6, jun: 6, july: 7, jul: 7,
   august: 8, aug: 8, september: 9, sep: 9, sept: 9, october: 10, oct: 10, november: 11, nov: 11, december: 12, dec: 12}
# Words that are parsed as months only when capitalized.
verbs: [may, march, mar]
ordinal_endings: [st, nd, rd, th]
ordinals:
  {first: 1, second: 2, third: 3, fourth: 4, fifth: 5, sixth: 6, seventh: 7, eighth: 8, ninth: 9, tenth: 10, eleventh: 11,
   twelfth: 12, thirteenth: 13, fourteenth: 14, fifteenth: 15, sixteenth: 16, seventeenth: 17, eighteenth: 18,
   nineteenth: 19, twentieth: 20, twenty-first: 21, twenty-second: 22, twenty-third: 23, twenty-fourth: 24,
   twenty-fifth: 25, twenty-sixth: 26, twenty-seventh: 27, twenty-eighth: 28, twenty-ninth: 29, thirtieth: 30,
   thirty-first: 31}
date_fillers: [of, the]
year_marks: [年]
month_marks: [月]
day_marks: [日, 号, 號]
weekdays:
  {monday: 0, tuesday: 1, wednesday: 2, thursday: 3, friday: 4, saturday: 5, sunday: 6,
   mondays: 0, tuesdays: 1, wednesdays: 2, thursdays: 3, fridays: 4, saturdays: 5, sundays: 6,
   周一: 0, 周二: 1, 周三: 2, 周四: 3, 周五: 4, 周六: 5, 周日: 6, 周天: 6,
   星期一: 0, 星期二: 1, 星期三: 2, 星期四: 3, 星期五: 4, 星期六: 5, 星期日: 6, 星期天: 6,
   礼拜一: 0, 礼拜二: 1, 礼拜三: 2, 礼拜四: 3, 礼拜五: 4, 礼拜六: 5, 礼拜天: 6}
# Words that imply weekdays in a source.
implied_weekdays:
  {mon: [0], tue: [1], tues: [1], wed: [2], thu: [3], thurs: [3], fri: [4], sat: [5], sun: [6],
   weekday: [0, 1, 2, 3, 4], weekdays: [0, 1, 2, 3, 4], 工作日: [0, 1, 2, 3, 4], weekend: [5, 6], weekends: [5, 6], 周末: [5, 6],
   daily: [0, 1, 2, 3, 4, 5, 6], 每天: [0, 1, 2, 3, 4, 5, 6]}
relative_days:
  {day before yesterday: -2, yesterday: -1, today: 0, tonight: 0, tomorrow: 1, tmrw: 1, tmr: 1, day after tomorrow: 2,
   大前天: -3, 前天: -2, 昨天: -1, 昨日: -1, 昨晚: -1, 今天: 0, 今日: 0, 今早: 0, 今晚: 0, 明天: 1, 明日: 1, 明早: 1, 明晚: 1,
   明儿: 1, 后天: 2, 後天: 2, 大后天: 3, 大後天: 3, 大大后天: 4}

morning: [am, a.m., a.m, in the morning, 凌晨, 早上, 早晨, 上午, 早]
afternoon: [pm, p.m., p.m, in the afternoon, in the evening, 下午, 傍晚, 晚上, 今晚, 晚]
either_half: [中午, 夜里, 半夜]
hour_marks: ["o'clock", 'o"clock', oclock, o’clock, 点, 點, 时, 時]
minute_marks: [分]
second_marks: [秒]
past_the_hour: {半: 30, 一刻: 15, 三刻: 45}
implied_hours: {noon: 12, midday: 12, midnight: 0, 中午: 12, 午夜: 0}
# UTC offsets in hours. An ambiguous name lists each offset.
zones:
  {z: [0], utc: [0], gmt: [0], est: [-5], edt: [-4], et: [-5, -4], eastern: [-5, -4], cst: [-6, 8], cdt: [-5], mst: [-7],
   mdt: [-6], pst: [-8], pdt: [-7], pt: [-8, -7], pacific: [-8, -7], bst: [1], cet: [1], cest: [2], ist: [5.5], sgt: [8],
   hkt: [8], jst: [9], kst: [9], aest: [10], beijing time: [8], 北京时间: [8], 东京时间: [9], 美东时间: [-5, -4]}

# Idioms that contain a numeral but no figure. A lone "one" or 一 needs no entry: it is a figure only before a unit.
idioms:
  digits:
    - 24\s?[/x×*]\s?7
    - 7\s?[x×*]\s?24(?:小时)?
    - 1[- ]on[- ]1|1对1
    - \b(?:2fa|b2b|b2c|covid-19)\b
    - 100% (?:sure|certain|understand|agree|right)
    - (?:last|final) 4(?= digits| characters)
    - '[后末]\s?4\s?位'
    - \b(?:step|option|choice)s? \d\b(?![.,]\d)
    - 第\s?\d\s?[步点]
    - (?<![\d.])[23] (?:ways|things|steps|questions|reasons)\b
    - (?<=\d\.\d)(?:/| out of )(?:5|10)\b|out of (?:5|10) stars|满分\s?(?:5|10)分
    - \baddress (?:line )?[12]\b(?=\W{0,3}:)
    - (?:步骤|方案|选项|方法|方式)\s?\d(?![\d.]|\s?[折天元%个])
  english:
    - (?:last|final) four(?= digits| characters)
    - two[- ](?:factor|step|way)
    - (?:two|three) (?:\w+ )?(?:ways|options|things|choices|steps|questions|possibilities|reasons|details)
    - (?:the|these|those) two\b(?![- ](?:hundred|thousand|million|day|week|month|year|hour))
    - (?:moment|minute|second) or two
    - (?:step|option) (?:one|two|three|four|five)
    - one (?:minute|sec|day)(?=,? (?:please|while|soon))
    - thanks a million|one in a million|twenty[- ]four[- /]seven
    - (?:one|a) hundred percent (?:sure|certain)
  chinese:
    - '[十万]分(?![钟鐘之])'
    - (?<![一二两三四五六七八九十\d])(?:千万(?![元人件个台次])|万一)
    - '[后末]四位'
    - 第[一二三四五六七八九十]+(?=[步点种条个次方项，、,:]|时间)
    - '[两二三]\s?(?:[种个]\s?(?:方式|方法|办法|选择|选项|方案|情况|可能|问题|步骤|建议|原因)|件事|点(?=建议|需要|说明|注意|原因|:))'
    - '[这那过]两天|[这那]两[个件笔款种]'
    - (?:愉快|美好|开心|顺利|新)的一[天周年]|[哪那这每某同有]一天|一天(?=愉快|好心情)
    - 稍[等候]一[分秒]钟?
    - 一点一?点
    - 百分之?百|一五一十|十有八九|三三两两|七七八八|三天两头|三番[五两]次|一百个放?心|一年四季|一日千里|双十[一二]|五一|十一(?=假期|长假|期间|黄金周)
    - '[三五]星|三包|二维码|二手|二次(?=销售|确认|验证)|零件|四件套'

# The lists below resolve what a customer says to canonical values (core/mentions).

# Offsets from the reference week, month or year.
period_offsets:
  {this: 0, this coming: 0, coming: 0, next: 1, following: 1, last: -1, previous: -1, past: -1, this past: -1,
   这: 0, 這: 0, 本: 0, 下: 1, 下下: 2, 上: -1, 上上: -2}
relative_day_phrases: {last night: -1, this morning: 0, this afternoon: 0, this evening: 0}
year_offsets: {this year: 0, next year: 1, last year: -1, 今年: 0, 明年: 1, 后年: 2, 去年: -1, 前年: -2}
# Before 上 or 下, these make another word: 晚上, 一下.
compound_heads: [晚, 早, 马, 网, 一]
after_next: [after next]
week_nouns: [week, 周, 週, 星期, 礼拜, 禮拜]
month_nouns: [month, 月]
classifiers: [个, 個]
weekends: [weekend, 周末, 週末]
weekday_numbers: {一: 0, 二: 1, 三: 2, 四: 3, 五: 4, 六: 5, 日: 6, 天: 6, '1': 0, '2': 1, '3': 2, '4': 3, '5': 4, '6': 5, '7': 6}
weekday_abbreviations: {mon: 0, tue: 1, tues: 1, wed: 2, weds: 2, thu: 3, thur: 3, thurs: 3, fri: 4, sat: 5, sun: 6}
# These abbreviations are ordinary words too, and need a word of `date_prepositions` or `period_offsets` before them.
ambiguous_weekdays: [sat, sun, wed]
date_prepositions: ['on', by, until, till, for, from]
month_ends: [end of, last day of, 底, 末, 最后一天]
future_prefixes: [in, after, within, 过, 再过]
future_suffixes: [from now, later, from, after, 后, 後, 之后, 以后]
past_suffixes: [ago, before, 前, 之前, 以前]
anchored_suffixes: [from, after, before]
# Words that may follow a day of the month or an hour. Before any other word the number counts or ranks that noun.
clause_words:
  [at, 'on', in, for, to, and, or, but, if, so, then, please, thanks, is, was, would, will, works, sounds, should, instead,
   with, from, until, till, around, by, as, because, this, next, that, i, we, it, sharp, too, morning, afternoon, evening, night]
# After 号, these show the number to be a label: 5号线.
numbered_nouns: [线, 楼, 门, 房, 桌, 床, 院, 馆, 厅, 位, 窗, 车, 电池, 口, 站台, 柜, 座, 码]
# The first and the last hour of each part of the day. 24 and above are after midnight.
day_periods:
  {am: [0, 11], a.m.: [0, 11], a.m: [0, 11], pm: [12, 23], p.m.: [12, 23], p.m: [12, 23], morning: [0, 11],
   breakfast: [4, 11], lunch: [10, 15], afternoon: [12, 19], evening: [15, 24], dinner: [15, 23], night: [17, 28],
   tonight: [17, 28], 凌晨: [0, 7], 早上: [0, 11], 早晨: [0, 11], 上午: [1, 12], 早: [0, 11], 中午: [10, 15], 下午: [12, 19],
   傍晚: [15, 20], 晚上: [17, 28], 晚: [17, 28], 夜里: [17, 28], 半夜: [21, 28]}
# Directly after a number, these are counted: a 2 night stay.
countable_periods: [night, breakfast, lunch, dinner]
time_fillers: [at, in the, around, about, by, this, tomorrow, of the, 的, 大概, 大约]
time_prepositions: [at, around, by, until, till, before, after]
minute_words: {half: 30, quarter: 15, a quarter: 15, 一刻: 15}
minutes_past: [past, after]
minutes_to: [to, till, before, 差]
# Counts that are not numerals.
count_words: {a couple of: 2, a couple: 2, couple of: 2, a pair of: 2, half a dozen: 6, 俩: 2, 仨: 3}
# Digits that occur only when a number is read out digit by digit.
spoken_digits: {oh: 0, o: 0, 幺: 1}
digit_repeats: {double: 2, triple: 3}
# E.164 country codes of one or two digits. Every other code has three.
country_codes:
  [1, 7, 20, 27, 30, 31, 32, 33, 34, 36, 39, 40, 41, 43, 44, 45, 46, 47, 48, 49, 51, 52, 53, 54, 55, 56, 57, 58, 60, 61, 62,
   63, 64, 65, 66, 81, 82, 84, 86, 90, 91, 92, 93, 94, 95, 98]

# The lists below decide which figures of an answer need no source (core/validators/figures/exemptions.py).

# Public emergency and crisis numbers, without separators.
emergency_numbers:
  ['000', '100', '101', '102', '103', '108', '110', '111', '112', '113', '115', '117', '118', '119', '120', '122', '911', '988',
   '995', '997', '998', '999', '12110', '12119', '12356', '12395', '96110', '116117', '116123', '131114', '741741',
   '18002221222', '8002221222']
emergency_words: [emergency, ambulance, police, crisis, poison, suicide, 急救, 报警, 報警, 火警, 救护车, 紧急]
call_verbs: [call, calling, dial, dialing, dialling, ring, phone, text, contact, 打, 拨, 撥, 致电, 呼叫, 叫, 联系]
# In a clause with one of these, the number is the business's own.
business_words: [us, our, extension, 客服, 分机, 我们]
conditionals: [if, when, unless, 如果, 若, 一旦]
# Names of standards and well-known addresses, as regular expressions.
technical_terms:
  - (?<![\d.])(?:[2-5]g|2\.4\s?g(?:hz)?|5\s?ghz)(?![a-z])
  - wi-?fi\s?[4-7]e?|wpa[23]|ipv[46]|usb[- ]?[234](?:\.[012])?|rj-?(?:11|45)|cat\s?[56]e?|mp[34]|utf-?8|[23]d(?![a-z])|co2|h2o|pm2\.5
  - 192\.168\.\d{1,3}\.(?:1|254)(?!\d)|10\.0\.0\.1(?!\d)|127\.0\.0\.1|255\.255\.255\.0|8\.8\.[48]\.[48]|1\.1\.1\.1|114\.114\.114\.114
# In a clause with one of these, 5G is an amount of data.
allowance_words: [of data, left, remaining, used, allowance, quota, 流量, 剩, 余, 用了, 已用, 内存, 赠, 送]
# Verbs for handling a device or an object. Verbs of payment, delivery and dosage are omitted deliberately.
operation_verbs:
  [unplug, plug, disconnect, reconnect, connect, press, hold, tap, click, swipe, restart, reboot, reset, power, turn, switch,
   shut, wait, leave, let, keep, place, move, stand, set, open, close, remove, insert, repeat, retry, refresh,
   try again, charge it, give it, make sure, rinse, soak, wash, dry, wipe, shake, stir, boil, heat, preheat, bake, cool, rest, breathe,
   拔, 插, 断电, 断开, 通电, 按住, 长按, 连按, 按下, 按压, 点击, 重启, 重置, 关机, 开机, 关闭, 关掉, 打开, 切换, 等待, 等候, 稍等, 静置,
   放置, 保持, 调到, 调至, 设为, 重复, 重试, 再试, 刷新, 冲洗, 浸泡, 晾, 擦, 摇, 搅拌, 煮, 加热, 预热, 冷却, 冷敷, 休息, 深呼吸]
# An imperative with any other verb is recognized by its object ("Stroke her throat") or by a Chinese lead-in.
object_openers: [the, your, his, her, its, their, it, him, them, each, both]
non_verbs:
  [i, we, you, he, she, it, they, that, this, there, in, 'on', at, for, with, after, before, by, from, to, during, all, and, but,
   if, when, once, then, now, today, expect, enjoy, get, use, park, rent, book, give, take, apply, inject, took, kept, held]
request_openers: [请, 建议, 记得, 轻轻, 轻]
earliness_words: [early, earlier, ahead, beforehand, in advance, 提前, 提早]
# After one of these verbs, these words show that it gives no instruction: "wait times", "let me".
noun_markers: [time, times, is, are, was, hours, me, in mind, of]
# Between such a verb and a figure, these words start a statement.
statement_words: [that, has, have, lasts, takes, costs, weighs]
# A percentage in an instruction is exempt only with one of these.
level_nouns: [battery, volume, brightness, zoom, 电量, 音量, 亮度]
# A number without a unit is exempt only in a clause with one of these or of `level_nouns`.
scale_nouns: [temperature, thermostat, oven, pressure, pulse, ph, channel, port, mode, error, 温度, 体温, 血压, 心率, 频道, 信道, 端口, 档, 错误]
# Units that `units` does not list.
measurement_suffixes: [°, ℃, ℉, degree, 摄氏度, 下, 遍, 圈]
# These verbs give an instruction only with a duration: "Give it 15 ml" is a dosage.
duration_verbs: [give it]
# In a clause with one of these, a number without a unit is an amount.
money_words:
  [cost, costs, fee, fees, surcharge, fare, price, deposit, balance, owe, owes, debt, rent, cashback, bonus, voucher, coupon,
   budget, savings, salary, 费, 价, 押金, 定金, 租金, 余额, 欠, 红包, 返现, 转账, 充值, 预算, 工资]
# Words that make a Chinese clause with one of these verbs a statement.
statement_markers: [了, 预计, 时间, 需要等, 是, 能, 可保持, 可以保持]
# Words that may precede the verb of an English instruction.
instruction_lead_ins:
  [please, first, then, next, now, finally, just, simply, also, and, or, so, try, try to, you can, you could, you should,
   you may, you might, you need to, can you, could you, i suggest, i recommend, "i'd suggest", "i'd recommend",
   make sure to, gently, firmly]
# Words that make a sentence a statement about a transaction, a commitment or a past event.
case_terms:
  [order, orders, refund, refunds, payment, pay, paid, bill, invoice, fee, price, balance, account, plan, points, credit,
   deliver, delivery, delivered, shipping, ship, ships, shipped, arrive, arrives, parcel, package, return, returns, warranty,
   booking, reservation, appointment, ticket, flight, seat, seats, gate, room, table, stock, policy, limit, expires, valid,
   agent, colleague, technician, driver, courier, queue, code, pin, password, dose, tablet, tablets, pills, mg, we, "we'll",
   will, departure,
   订单, 退款, 退货, 付款, 支付, 账单, 费, 价, 余额, 账户, 套餐, 积分, 到账, 发货, 送达, 配送, 快递, 包裹, 保修, 预订, 预约, 航班, 座位,
   库存, 有效, 过期, 客服, 人工, 师傅, 司机, 骑手, 排队, 密码, 验证码, 药, 剂量, 我们, 已, 折]
generalizations:
  [generally, in general, typically, normally, normal, usually, on average, boils, freezes, melts, equals,
   一般, 通常, 正常, 标准, 沸点, 冰点, 沸腾, 结冰, 等于]
# Words that tie a sentence to the customer or to a particular thing.
references: [you, your, yours, our, i, my, it, its, this, that, these, those, they, the, 您, 你, 我, 这, 该, 此, 本, 它]
definite_words: [the, your, these, those, our, 您的, 你的, 这, 那]
# Words that state a relation between units: "24 hours in a day".
equivalence_words: [in, is, are, has, have, equals, per, '=', 有, 是, 等于, 为]
length_nouns: [digit, digits, character, characters, letter, letters, 位, 个字符, 个数字]
code_nouns: [数, 号, 码, 字]
rating_words: [rate, rating, scale, score, 评分, 打分, 打个分, 评价]
menu_verbs: [reply, reply with, type, press, enter, 回复, 输入, 按]
example_markers: [such as, e.g., e.g, for example, for instance, like, example, 例如, 比如, 形如, 类似, 示例, 如]
input_requests:
  [provide, give, enter, type, send, share, tell, need, what, which, when, format, formatted, look, looks, starts, begins,
   提供, 输入, 告诉, 告知, 发送, 填写, 格式, 请问, 开头]
# A question with one of these proposes or asserts its figures.
offer_words:
  [would you, do you want, want me, shall, should i, can i, may i, could i, how about, what about, did you know, aware, prefer,
   ok, okay, alright, fine, work, works, suit, convenient, proceed, confirm, correct, right, interested, available, ready,
   帮您, 为您, 给您, 帮你, 要, 想, 可以, 好吗, 行吗, 方便, 合适, 怎么样, 如何, 确认, 对吗, 知道, 考虑]
question_openers: [is, are, was, were, do, does, did, have, has, which, what, how many]
question_particles: [吗, 嗎, 是否, 是不是, 有没有, 还是]
# A question with one of these presupposes its amount.
presupposition_words: [still, already, anymore, after, since, now that, we, 仍, 还有, 还在, 还超过, 依然, 已经, 之后, 我们]
comparison_words: [more than, less than, over, under, above, below, at least, at most, 超过, 低于, 高于, 不到, 少于]
complement_words: [other, remaining, 其他, 其余, 另外, 剩下的]
negations:
  ['no', not, none, nothing, never, cannot, "n't", unavailable, unable, fully booked, sold out, closed, invalid,
   没, 沒, 无, 無, 未, 不, 已满, 约满, 售罄]
# After a negation, these still assert a date: "not until March 19".
date_bounds: [until, till, before, after, later, earlier, 才, 之前, 以前, 之后, 以后]
# A date that only a known date plus a period supports needs one of these, or a period, in its sentence.
deadline_words:
  [until, till, by, before, after, deadline, expire, expires, expired, expiry, due, end, ends, ended, closes, closed, last,
   valid, through, between, arrive, arrives, arrival, expect, expected, estimated, check out, check-out, checkout, checking out,
   later, earliest, latest, should, will, "you'll", "it'll", would, can, ready, next, renews, so, therefore,
   前, 后, 止, 到, 至, 期, 预计, 最, 将, 会, 可, 退房, 即, 就是]
availability_fields: [available, found, exists, count, total]

# The lists below select the arithmetic that may produce a figure (derivation.py).

sum_words:
  [total, totals, totaling, totalling, subtotal, sum, altogether, together, combined, in all, plus, both, comes to, adds up,
   共, 合计, 总, 小计, 加]
difference_words:
  [difference, left, remaining, remain, remains, more, less, cheaper, extra, additional, save, saves, saving, savings, minus,
   discount, 'off', refund, refunded, back, after, short, over, owe, net, increase, decrease, 差, 剩, 还有, 还需, 还能, 多, 少, 便宜, 贵,
   省, 减, 退, 补, 折, 优惠, 扣, 超出]
rate_words: [each, per, average, apiece, split, 每, 平均, 人均]
# Words that can introduce any computed amount of money.
amount_words:
  [cost, costs, pay, charge, charged, balance, price, due, tax, tip, fee, interest, makes, is, be, '=', 即, 付, 价, 费, 余额, 税, 是, 为, 需]
operator_words: [plus, minus, less, +, −, 加, 减]
product_words: [each, per, apiece, at, x, ×, 每, 单价]
quantity_fields: [quantity, qty, count, 数量]
# Conversion factors that a calculation may use when the request names the unit.
conversion_factors:
  {minute: [60], hour: [24, 60], day: [24], daily: [7, 30], week: [7], weekly: [7, 52], fortnight: [14], month: [30, 31],
   monthly: [12, 30], quarter: [3, 4], quarterly: [3, 4], year: [12, 52, 365, 366], inch: [2.54], inches: [2.54],
   mile: [1.6, 1.609], pound: [2.2, 0.4536, 16], 分钟: [60], 小时: [24, 60], 天: [24], 周: [7], 星期: [7], 月: [30, 31],
   季度: [3, 4], 年: [12, 52, 365, 366], 斤: [500], 英寸: [2.54]}

# The lists below detect a customer's claim that a result contradicts (customer_claims.py).

# Words for one attribute, in sentences and in field names. Any other word matches only itself.
attribute_synonyms:
  payment: [paid, charged, spent, cost, price, total, amount, payment, 付, 花了, 扣了, 收了, 金额, 价格, 总价]
  balance: [balance, 余额]
  points: [points, 积分]
  quantity: [quantity, qty, items, units, 数量, 件]
  delivery: [delivered, arrived, received, 签收, 送达, 收到]
  purchase: [ordered, placed, bought, purchased, created, 下单, 购买]
refund_words: [refund, refunded, back, 退]
request_words:
  [want, would, "i'd", please, if, can, could, will, need, change, set, make, add, send, transfer, use, redeem, budget, what,
   possible, modify, like, prefer, looking, whether, how, under, below, 想, 要, 请, 如果, 改, 换, 转, 能, 帮, 预算, 多少, 以内]
attribution_words:
  [you said, you say, you mentioned, you mention, you told, you stated, you reported, you believe, you recall, you expected,
   you quoted, according to you, if, rather than, instead of, 您说, 你说, 您提到, 您反馈, 您所说, 如果]

# The lists below decide whether the rest of an answer is usable without a rejected sentence (partial_answer.py).

# A sentence that starts with one of these depends on the previous one.
anaphors:
  [it, that, this, these, those, they, so, therefore, thus, then, which, otherwise, but, however, after that, by then,
   这, 那, 它, 因此, 所以, 届时, 否则, 但, 也就是, 其中]
courtesies:
  [thank, thanks, sorry, apologize, apologies, hello, hi, sure, certainly, of course, glad, happy, welcome, let me, checked,
   anything else, good news, 谢, 抱歉, 您好, 你好, 好的, 请问, 祝, 随时, 查询]
