-- A made-up shop. It fills an in-memory SQLite database each time the agent starts.
CREATE TABLE statuses (status TEXT PRIMARY KEY, meaning TEXT NOT NULL);
INSERT INTO statuses VALUES
  ('pending_payment', 'not paid yet, and it ships only after payment'),
  ('paid', 'paid and being packed'),
  ('shipped', 'on its way'),
  ('delivered', 'it has arrived'),
  ('cancelled', 'it will not be sent');

CREATE TABLE orders (order_id TEXT PRIMARY KEY, user_id TEXT NOT NULL, item TEXT, total TEXT, status TEXT);
INSERT INTO orders VALUES
  ('123456789', 'u1001', 'wireless headphones', '299.00', 'pending_payment'),
  ('234567891', 'u1001', 'electric kettle', '45.50', 'shipped'),
  ('345678912', 'u1001', 'desk lamp', '62.00', 'delivered'),
  ('456789123', 'u1001', 'coffee grinder', '128.00', 'paid'),
  ('987654321', 'u1002', 'turntable', '540.00', 'shipped'),
  ('876543219', 'u1002', 'toaster', '38.90', 'paid');

CREATE TABLE shipments (order_id TEXT PRIMARY KEY, carrier TEXT, tracking_number TEXT, last_seen TEXT);
INSERT INTO shipments VALUES
  ('234567891', 'Heron Post', 'HP48201937', 'at the local depot'),
  ('345678912', 'Heron Post', 'HP47710264', 'handed over at the door'),
  ('987654321', 'Swallow Express', 'SX90315528', 'at the sorting centre');

CREATE TABLE coupons (code TEXT, user_id TEXT, discount TEXT, status TEXT, expires TEXT);
INSERT INTO coupons VALUES
  ('SPRING20', 'u1001', '20%', 'valid', '2030-03-31'),
  ('WELCOME10', 'u1001', '10%', 'used', '2026-06-30'),
  ('VIP30', 'u1002', '30%', 'valid', '2030-12-31');

CREATE TABLE complaints (id INTEGER PRIMARY KEY, user_id TEXT NOT NULL, summary TEXT NOT NULL);
