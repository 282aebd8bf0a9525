DROP TRIGGER post_added;
DROP TRIGGER post_removed;
DROP TABLE post_index;

-- What is indexed of a post. team_words is the store's TeamWords, so only Huddle can search or delete posts.
CREATE VIEW post_texts AS SELECT id, team_words(team_id, title) AS title, team_words(team_id, body) AS body FROM posts;
CREATE VIRTUAL TABLE post_index USING fts5 (title, body, content = post_texts, content_rowid = id, tokenize = 'porter unicode61');
INSERT INTO post_index (post_index) VALUES ('rebuild');

-- The posts of the open transaction. The writer indexes them just before it commits.
CREATE TABLE unindexed_posts (id INTEGER PRIMARY KEY) STRICT;
CREATE TRIGGER post_added AFTER INSERT ON posts BEGIN
  INSERT INTO unindexed_posts VALUES (new.id);
END;
CREATE TRIGGER post_removed BEFORE DELETE ON posts WHEN old.id NOT IN unindexed_posts BEGIN
  INSERT INTO post_index (post_index, rowid, title, body) SELECT 'delete', id, title, body FROM post_texts WHERE id = old.id;
END;
