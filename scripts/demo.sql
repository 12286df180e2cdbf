-- A few seconds of ordinary database work: insert, index, join, sort and match.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600000)
INSERT INTO orders
SELECT i, i * 7919 % 50000, i * 31 % 10000 / 100.0, printf('order %x of %d', i * 40503, i % 977)
FROM n;
CREATE INDEX by_customer ON orders(customer);
CREATE INDEX by_note ON orders(note);
SELECT count(*) FROM orders a JOIN orders b USING (customer) WHERE a.amount > 80 AND a.id < b.id;
SELECT customer, round(sum(amount)) AS total FROM orders GROUP BY customer ORDER BY total LIMIT 1;
SELECT count(DISTINCT upper(note)) FROM orders WHERE note LIKE '%a%of%7';
