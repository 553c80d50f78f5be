-- The turn came in someone else's export, so its "user" is not this store's.
ALTER TABLE turns ADD COLUMN theirs INTEGER NOT NULL DEFAULT 0;
