-- A script or a command's template gave the prompt, so the user did not type it.
ALTER TABLE turns ADD COLUMN scripted INTEGER NOT NULL DEFAULT 0;
