CREATE INDEX turns_marked ON turns (dataset, time) WHERE pinned OR replaced OR correction != '';
