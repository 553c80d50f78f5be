-- An earlier release's statements outlast the judgement that made them, so their ids still resolve.
ALTER TABLE statements ADD COLUMN kept INTEGER NOT NULL DEFAULT 0;
-- What that release made of it, until the user has been told of those that are no longer in force.
ALTER TABLE statements ADD COLUMN former_odds REAL;
UPDATE statements SET kept = 1, former_odds = iif(source = 'user', odds, NULL);
CREATE INDEX statements_untold ON statements (turn) WHERE former_odds IS NOT NULL;
