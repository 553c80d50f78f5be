CREATE VIRTUAL TABLE turn_terms USING fts5 (terms, tokenize = 'ascii');
