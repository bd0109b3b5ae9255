-- 虚构的网店。每次启动时，它会填充一个内存中的 SQLite 数据库。
CREATE TABLE statuses (status TEXT PRIMARY KEY, meaning TEXT NOT NULL);
INSERT INTO statuses VALUES
  ('pending_payment', '尚未付款，付款后才会发货'),
  ('paid', '已付款，正在打包'),
  ('shipped', '运输中'),
  ('delivered', '已签收'),
  ('cancelled', '已取消，不会发货');

CREATE TABLE orders (order_id TEXT PRIMARY KEY, user_id TEXT NOT NULL, item TEXT, total TEXT, status TEXT);
INSERT INTO orders VALUES
  ('123456789', 'u1001', '无线耳机', '299.00', 'pending_payment'),
  ('234567891', 'u1001', '电热水壶', '89.50', 'shipped'),
  ('345678912', 'u1001', '台灯', '162.00', 'delivered'),
  ('456789123', 'u1001', '咖啡磨豆机', '328.00', 'paid'),
  ('987654321', 'u1002', '黑胶唱机', '1540.00', 'shipped'),
  ('876543219', 'u1002', '多士炉', '138.90', 'paid');

CREATE TABLE shipments (order_id TEXT PRIMARY KEY, carrier TEXT, tracking_number TEXT, last_seen TEXT);
INSERT INTO shipments VALUES
  ('234567891', '白鹭快递', 'HP48201937', '已到达本地网点'),
  ('345678912', '白鹭快递', 'HP47710264', '已由本人签收'),
  ('987654321', '雨燕速运', 'SX90315528', '在分拣中心');

CREATE TABLE coupons (code TEXT, user_id TEXT, discount TEXT, status TEXT, expires TEXT);
INSERT INTO coupons VALUES
  ('SPRING20', 'u1001', '减20%', '可用', '2030-03-31'),
  ('WELCOME10', 'u1001', '减10%', '已使用', '2026-06-30'),
  ('VIP30', 'u1002', '减30%', '可用', '2030-12-31');

CREATE TABLE complaints (id INTEGER PRIMARY KEY, user_id TEXT NOT NULL, summary TEXT NOT NULL);
