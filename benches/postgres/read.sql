\set first random(1, 100000 * :scale - 1000)
SELECT sum(abalance) FROM pgbench_accounts WHERE aid BETWEEN :first AND :first + 1000;
