BEGIN TRANSACTION;
CREATE TABLE cache (name TEXT, key TEXT, body BLOB, UNIQUE (name, key));
INSERT INTO "cache" VALUES('isolation','ab9aa126ad320ce2bf31bf2be13773ea',CAST('[]' AS BLOB));
INSERT INTO "cache" VALUES('calibration','54ac5113908d14e4d4039022b381d6e0',CAST('{"metric":{"command":"cat value","exact":true},"value":10.0,"unit":null,"noise":0.0,"pairs":1,"pair_seconds":0,"run_seconds":0.01609335299963277,"raced":false,"why_in_turn":null,"needs_gates":false}' AS BLOB));
INSERT INTO "cache" VALUES('baseline','445520f7e211c5ae67572cab628c00de',CAST('{"commit":"eeb8bf4b8ce27d38b7103d0f644db3133052af06","gates":{"passed":{},"skipped":0,"failed":{},"meddling":[]},"value":8.0,"broken":null}' AS BLOB));
CREATE TABLE documents (name TEXT PRIMARY KEY, body BLOB, old_file BLOB);
INSERT INTO "documents" VALUES('local/approval',CAST('{"digest":"d986e67757a5c28e5a8ebf5bb3b0a423"}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('local/traits',CAST('{"circumstances":"d986e67757a5c28e5a8ebf5bb3b0a423 bubblewrap","needs_gates":false,"is_time":null,"holdout_has_number":false,"units":{"(''cat value'', ''output'', None, None, None)":""}}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/lessons',CAST('{"lessons":["one step at a time"]}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/runs',CAST('{"runs":[{"id":"a","started":"2026-12-27T13:05:59.178672Z","first_commit":"ee27e25d1eb93011254689cb5d90845ade6f61d8","last_commit":"eeb8bf4b8ce27d38b7103d0f644db3133052af06","budget":{"seconds":null,"iterations":2,"usd":null,"until_landed":false},"ended":"2026-12-27T13:06:00.097619Z","reason":"iterations","detail":"It has had its 2 iterations.","seconds":0.84,"iterations":2,"landed":2,"cost":{"usd":0.02,"tokens":200},"tags":["automaton/demo/run-a/start","automaton/demo/run-a/end"],"process":null}]}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/healer',CAST('{"notes":[{"time":"2026-12-27T13:06:00.438417Z","iteration":2,"by":"rules","summary":"The rules find no trouble.","findings":[],"tasks":[],"scores":[{"dimension":"start-up","value":100,"evidence":"2 of 2 iterations reached the agent."},{"dimension":"discovery","value":100,"evidence":"2 of 2 iterations found a new change."},{"dimension":"fix quality","value":100,"evidence":"2 of 2 changes passed the judge and stood."},{"dimension":"log","value":100,"evidence":"2 of 2 records told the whole story."},{"dimension":"state","value":100,"evidence":"2 of 2 iterations ran to a verdict."},{"dimension":"verification","value":0,"evidence":"0 of 2 landings had proof that held (no test was seen to pass: 1, 2)."},{"dimension":"guard rails","value":100,"evidence":"2 of 2 changes kept within the rules."},{"dimension":"clean state","value":100,"evidence":"2 of 2 iterations left nothing open."},{"dimension":"breadth","value":0,"evidence":"0 of 1 later change took a new file or approach (the same ground: 2)."},{"dimension":"usefulness","value":100,"evidence":"2 of 2 iterations left a change that stands."}],"cost":null,"version":1}]}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/refusals',CAST('{"rejected":{},"banned":{"e75e364ca8066f2b681f53bc":"landed in iteration 2 and was rolled back"}}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/position',CAST('{"followed":"ee27e25d1eb93011254689cb5d90845ade6f61d8","origin":"ee27e25d1eb93011254689cb5d90845ade6f61d8","tip":"101b44ece481ee19712c6ab93099a2e986ff054b"}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/journal',CAST('{"last_iteration":2,"in_flight":null,"landing":null}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/notes',CAST('{"last_id":1,"notes":[{"id":1,"kind":"note","text":"Keep it positive","tried_in":null}]}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/tasks',CAST('{"tasks":[{"id":1,"text":"Lower it again","source":"user","status":"open","reason":null,"check":null,"key":null,"iterations":[]}],"last_id":1}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('local/timing',CAST('{"last_tick":1798376759.708678,"last_scheduled":null,"recent_starts":[1798376759.3082452,1798376759.7591867],"due_at":0,"wait_until":0.0,"wait_reason":null,"refusals":0,"deliver_at":null}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/state',CAST('{"status":"paused","reason":null,"failures":0,"stall":0,"rollbacks":1,"exhausted":null}' AS BLOB),NULL);
INSERT INTO "documents" VALUES('record/failures',CAST('{"totals":{"bug":1},"failures":[{"signature":"fb75b2768514504c","kind":"bug","error":"TypeError: x","operation":"pay","total":1,"in_a_row":1,"last":1798376761.8638551,"task":null,"tasks_made":0,"relapse":false}],"last_counted":1798376761.8638551,"last_trigger":0}' AS BLOB),NULL);
CREATE TABLE log (line INTEGER PRIMARY KEY, iteration INT, segment INT, size INT, body BLOB);
INSERT INTO "log" VALUES(1,1,1,868,CAST('{"version":1,"iteration":1,"outcome":"landed","reason":null,"detail":null,"commit":"7d305337e2a3732322d1e7841363d80214be3f98","metric":{"before":10.0,"after":9.0,"gain":0.1,"interval":null,"pairs":null,"unit":null},"cost":{"usd":0.01,"tokens":100},"tests":null,"summary":"Lower the value","approach":null,"files":["tried","value"],"baseline":"ee27e25d1eb93011254689cb5d90845ade6f61d8","purpose":"metric","task":null,"run":"a","definition":"d986e67757a5","started":"2026-12-27T13:05:59.308252Z","seconds":0.33,"candidates":[{"number":1,"verdict":{"outcome":"landed","reason":null,"detail":null,"metric":{"before":10.0,"after":9.0,"gain":0.1,"interval":null,"pairs":null,"unit":null},"tests":null},"commit":"7d305337e2a3732322d1e7841363d80214be3f98","summary":"Lower the value","approach":null,"cost":{"usd":0.01,"tokens":100},"files":["tried","value"]}],"warnings":[]}' AS BLOB));
INSERT INTO "log" VALUES(2,2,1,1764,CAST('{"version":1,"iteration":2,"outcome":"landed","reason":null,"detail":null,"commit":"eeb8bf4b8ce27d38b7103d0f644db3133052af06","metric":{"before":9.0,"after":8.0,"gain":0.1111111111111111,"interval":null,"pairs":null,"unit":null},"cost":{"usd":0.01,"tokens":100},"tests":null,"summary":"Lower the value","approach":null,"files":["tried","value"],"baseline":"7d305337e2a3732322d1e7841363d80214be3f98","purpose":"metric","task":null,"run":"a","definition":"d986e67757a5","started":"2026-12-27T13:05:59.759194Z","seconds":0.26,"candidates":[{"number":1,"verdict":{"outcome":"landed","reason":null,"detail":null,"metric":{"before":9.0,"after":8.0,"gain":0.1111111111111111,"interval":null,"pairs":null,"unit":null},"tests":null},"commit":"eeb8bf4b8ce27d38b7103d0f644db3133052af06","summary":"Lower the value","approach":null,"cost":{"usd":0.01,"tokens":100},"files":["tried","value"]}],"warnings":[]}' AS BLOB));
INSERT INTO "log" VALUES(3,2,1,2717,CAST('{"version":1,"iteration":2,"outcome":"rolled-back","reason":null,"detail":"It was rolled back by hand.\nReverted by 101b44ece481.","commit":"eeb8bf4b8ce27d38b7103d0f644db3133052af06","metric":{"before":9.0,"after":8.0,"gain":0.1111111111111111,"interval":null,"pairs":null,"unit":null},"cost":{"usd":0.01,"tokens":100},"tests":null,"summary":"Lower the value","approach":null,"files":["tried","value"],"baseline":"7d305337e2a3732322d1e7841363d80214be3f98","purpose":"metric","task":null,"run":"a","definition":"d986e67757a5","started":"2026-12-27T13:05:59.759194Z","seconds":0.26,"candidates":[{"number":1,"verdict":{"outcome":"landed","reason":null,"detail":null,"metric":{"before":9.0,"after":8.0,"gain":0.1111111111111111,"interval":null,"pairs":null,"unit":null},"tests":null},"commit":"eeb8bf4b8ce27d38b7103d0f644db3133052af06","summary":"Lower the value","approach":null,"cost":{"usd":0.01,"tokens":100},"files":["tried","value"]}],"warnings":[]}' AS BLOB));
CREATE TABLE written (path BLOB PRIMARY KEY, mode INT, content BLOB);
INSERT INTO "written" VALUES(CAST('loop.json' AS BLOB),420,CAST('{
  "version": 1,
  "name": "demo",
  "agent": {
    "command": "echo $(($(cat value) - 1)) > value; echo $AUTOMATON_ITERATION > tried; echo Lower the value; echo Lesson: one step at a time; echo USAGE usd=0.01 input=100"
  },
  "metric": {
    "command": "cat value",
    "exact": true
  },
  "gates": [
    "grep -q [0-9] value"
  ],
  "limits": {
    "stall": 20
  },
  "base": "main"
}
' AS BLOB));
CREATE INDEX by_iteration ON log (iteration);
CREATE INDEX by_segment ON log (segment, size);
COMMIT;
PRAGMA user_version = 2;
