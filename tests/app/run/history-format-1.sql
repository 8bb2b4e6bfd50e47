-- A history as format 1 wrote it, from scripted replies. Every later release must open it, so never change it.
BEGIN TRANSACTION;
CREATE TABLE actions (
    run TEXT REFERENCES runs ON DELETE CASCADE, number INTEGER, call TEXT, name TEXT, fate TEXT, reason TEXT,
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
INSERT INTO "actions" VALUES('b0725975ab014bc49334517065b97444',0,'call_5_0','pay','queued','not approved');
INSERT INTO "actions" VALUES('b0725975ab014bc49334517065b97444',1,'','','returned','completed');
INSERT INTO "actions" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',0,'call_2_0','pay','ran','handler');
INSERT INTO "actions" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',1,'','bill','returned','completed');
CREATE TABLE claims (
    key TEXT PRIMARY KEY, conversation TEXT, tool TEXT, run TEXT, arguments TEXT, content TEXT, is_error INTEGER
);
INSERT INTO "claims" VALUES('6ed8d9fc6dab682d2c31799f6e15bd584d513d915af51381d0b2a369536e8d63','81d5fbf1a291448581c51be8fe7a362d','pay','fe53f18f45a14527b8bd4f75e90ce5c1','{"account": "ann", "amount": 5}','Receipt 1',0);
CREATE TABLE definitions (
    run TEXT REFERENCES runs ON DELETE CASCADE, id TEXT, name TEXT, kind TEXT, version TEXT, used INTEGER,
    PRIMARY KEY (run, id)
) WITHOUT ROWID;
INSERT INTO "definitions" VALUES('b0725975ab014bc49334517065b97444','find-id','find','tool','f52eb84c',0);
INSERT INTO "definitions" VALUES('b0725975ab014bc49334517065b97444','pay-id','pay','tool','ae01294f',1);
INSERT INTO "definitions" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1','bill-id','bill','output','c1395b61',1);
INSERT INTO "definitions" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1','find-id','find','tool','f52eb84c',0);
INSERT INTO "definitions" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1','pay-id','pay','tool','ae01294f',1);
CREATE TABLE runs (
    id TEXT PRIMARY KEY, conversation TEXT, parent TEXT, started REAL, project TEXT, source TEXT,
    outcome TEXT, rung TEXT, prompt TEXT, message TEXT, has_text INTEGER, request TEXT, metadata TEXT,
    model TEXT, mode_asked TEXT, mode_used TEXT, parse TEXT, schema TEXT, rules TEXT,
    requests INTEGER, retries INTEGER, seconds REAL, input_tokens INTEGER, output_tokens INTEGER, cost REAL
);
INSERT INTO "runs" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1','81d5fbf1a291448581c51be8fe7a362d','',1.79887769108082151408e+09,'Bank','Python','completed','another model','Pay 5.','',1,'{"models": ["anthropic:m"], "tools": ["pay-id", "find-id"], "output": "bill-id", "strictness": "strict", "risk": "low", "options": {"tool_choice": "auto", "tool": null, "parallel": true, "effort": null, "thinking": null, "temperature": null, "max_tokens": null, "cache": false, "examples": true}, "max_rounds": 10, "own_address": true, "real": {"pay-id": ["", ""], "find-id": ["", ""]}, "system": "", "user": {"id": "ann"}}','{"ticket": "T-7"}','anthropic:b','strict','strict','failed','passed','passed',4,2,0.03,30,15,NULL);
INSERT INTO "runs" VALUES('b0725975ab014bc49334517065b97444','81d5fbf1a291448581c51be8fe7a362d','fe53f18f45a14527b8bd4f75e90ce5c1',1.79887769202437257766e+09,'Bank','Python','completed','preferred model','Pay 6.','',1,'{"models": ["anthropic:m"], "tools": ["pay-id", "find-id"], "output": null, "strictness": "strict", "risk": "low", "options": {"tool_choice": "auto", "tool": null, "parallel": true, "effort": null, "thinking": null, "temperature": null, "max_tokens": null, "cache": false, "examples": true}, "max_rounds": 10, "own_address": true, "real": {"pay-id": ["", ""], "find-id": ["", ""]}, "system": "", "user": {"id": "ann"}}','{}','anthropic:m','strict','strict','passed','passed','passed',2,0,0.003,20,10,NULL);
CREATE TABLE steps (
    run TEXT REFERENCES runs ON DELETE CASCADE, number INTEGER, step TEXT, PRIMARY KEY (run, number)
);
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',0,'{"type": "prompt", "text": "Pay 5."}');
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',1,'{"type": "error", "text": "The server rejected the request (HTTP 400). Change what it names and send it again. The server said: No.", "status": 400, "tool": null, "pointer": null, "model": "anthropic:m", "mode_asked": "strict", "mode_used": "strict", "target": "Anthropic strict", "seconds": 0.023}');
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',2,'{"type": "fallback", "rung": "another model", "text": "The server rejected the request (HTTP 400). Change what it names and send it again. The server said: No. Now trying anthropic:b, strict."}');
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',3,'{"type": "reply", "text": "", "reasoning": "Pondering.", "checks": [{"name": "pay", "id": "pay-id", "version": "ae01294f", "value": {"account": "ann", "amount": 5}, "parsed": true, "valid": true, "errors": [], "problems": [], "rules": [{"name": "At most 1000", "holds": true, "effect": "block", "expression": "value.amount <= 1000", "detail": "5", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "Over 100 is looked at", "holds": true, "effect": "review", "expression": "value.amount <= 100", "detail": "5", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "The user''s own account", "holds": true, "effect": "block", "expression": "value.account == user.id", "detail": "value.account = \"ann\", user.id = \"ann\"", "paths": ["/account"], "evaluated": true, "about_user": true}], "call": {"id": "call_2_0", "name": "pay", "arguments": "{\"account\": \"ann\", \"amount\": 5}", "caller": ""}, "is_answer": false, "downgraded": false, "edited": false, "waits": []}], "hosted": [], "end": "calls", "stop_reason": "tool_use", "discarded": null, "by_model": true, "usage": {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 0, "cache_write_tokens": 0}, "cost": null, "model": "anthropic:b", "mode_asked": "strict", "mode_used": "strict", "target": "Anthropic strict", "seconds": 0.003}');
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',4,'{"type": "result", "tool": "pay", "content": "Receipt 1", "origin": "handler", "is_error": false, "executed": true, "fate": "ran", "real": true, "key": "6ed8d9fc6dab682d2c31799f6e15bd584d513d915af51381d0b2a369536e8d63", "bait": "", "problems": [], "check": {"name": "pay", "id": "pay-id", "version": "ae01294f", "value": {"account": "ann", "amount": 5}, "parsed": true, "valid": true, "errors": [], "problems": [], "rules": [{"name": "At most 1000", "holds": true, "effect": "block", "expression": "value.amount <= 1000", "detail": "5", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "Over 100 is looked at", "holds": true, "effect": "review", "expression": "value.amount <= 100", "detail": "5", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "The user''s own account", "holds": true, "effect": "block", "expression": "value.account == user.id", "detail": "value.account = \"ann\", user.id = \"ann\"", "paths": ["/account"], "evaluated": true, "about_user": true}], "call": {"id": "call_2_0", "name": "pay", "arguments": "{\"account\": \"ann\", \"amount\": 5}", "caller": ""}, "is_answer": false, "downgraded": false, "edited": false, "waits": ["The tool has side effects."]}}');
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',5,'{"type": "reply", "text": "Five.", "reasoning": "", "checks": [{"name": "bill", "id": "bill-id", "version": "c1395b61", "value": "Five.", "parsed": false, "valid": false, "errors": ["This is not valid JSON: Expecting value at character 1."], "problems": [], "rules": [], "call": null, "is_answer": true, "downgraded": false, "edited": false, "waits": []}], "hosted": [], "end": "done", "stop_reason": "end_turn", "discarded": null, "by_model": true, "usage": {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 0, "cache_write_tokens": 0}, "cost": null, "model": "anthropic:b", "mode_asked": "strict", "mode_used": "strict", "target": "Anthropic strict", "seconds": 0.002}');
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',6,'{"type": "correction", "text": "This is not valid JSON: Expecting value at character 1. You wrote: Five.\nAnswer again."}');
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',7,'{"type": "reply", "text": "{\"amount\": 5}", "reasoning": "", "checks": [{"name": "bill", "id": "bill-id", "version": "c1395b61", "value": {"amount": 5}, "parsed": true, "valid": true, "errors": [], "problems": [], "rules": [{"name": "At most 1000", "holds": true, "effect": "block", "expression": "value.amount <= 1000", "detail": "5", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "Over 100 is looked at", "holds": true, "effect": "review", "expression": "value.amount <= 100", "detail": "5", "paths": ["/amount"], "evaluated": true, "about_user": false}], "call": null, "is_answer": true, "downgraded": false, "edited": false, "waits": []}], "hosted": [], "end": "done", "stop_reason": "end_turn", "discarded": null, "by_model": true, "usage": {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 0, "cache_write_tokens": 0}, "cost": null, "model": "anthropic:b", "mode_asked": "strict", "mode_used": "strict", "target": "Anthropic strict", "seconds": 0.002}');
INSERT INTO "steps" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1',8,'{"type": "end", "outcome": "completed", "message": "", "answer": {"amount": 5}, "rung": "another model", "fate": "returned", "edited": false}');
INSERT INTO "steps" VALUES('b0725975ab014bc49334517065b97444',0,'{"type": "prompt", "text": "Pay 6."}');
INSERT INTO "steps" VALUES('b0725975ab014bc49334517065b97444',1,'{"type": "reply", "text": "", "reasoning": "", "checks": [{"name": "pay", "id": "pay-id", "version": "ae01294f", "value": {"account": "ann", "amount": 6}, "parsed": true, "valid": true, "errors": [], "problems": [], "rules": [{"name": "At most 1000", "holds": true, "effect": "block", "expression": "value.amount <= 1000", "detail": "6", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "Over 100 is looked at", "holds": true, "effect": "review", "expression": "value.amount <= 100", "detail": "6", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "The user''s own account", "holds": true, "effect": "block", "expression": "value.account == user.id", "detail": "value.account = \"ann\", user.id = \"ann\"", "paths": ["/account"], "evaluated": true, "about_user": true}], "call": {"id": "call_5_0", "name": "pay", "arguments": "{\"account\": \"ann\", \"amount\": 6}", "caller": ""}, "is_answer": false, "downgraded": false, "edited": false, "waits": []}], "hosted": [], "end": "calls", "stop_reason": "tool_use", "discarded": null, "by_model": true, "usage": {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 0, "cache_write_tokens": 0}, "cost": null, "model": "anthropic:m", "mode_asked": "strict", "mode_used": "strict", "target": "Anthropic strict", "seconds": 0.002}');
INSERT INTO "steps" VALUES('b0725975ab014bc49334517065b97444',2,'{"type": "result", "tool": "pay", "content": "The call did not run. It needs a person''s approval, and there is nobody to ask.", "origin": "not approved", "is_error": true, "executed": false, "fate": "queued", "real": false, "key": "", "bait": "", "problems": [], "check": {"name": "pay", "id": "pay-id", "version": "ae01294f", "value": {"account": "ann", "amount": 6}, "parsed": true, "valid": true, "errors": [], "problems": [], "rules": [{"name": "At most 1000", "holds": true, "effect": "block", "expression": "value.amount <= 1000", "detail": "6", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "Over 100 is looked at", "holds": true, "effect": "review", "expression": "value.amount <= 100", "detail": "6", "paths": ["/amount"], "evaluated": true, "about_user": false}, {"name": "The user''s own account", "holds": true, "effect": "block", "expression": "value.account == user.id", "detail": "value.account = \"ann\", user.id = \"ann\"", "paths": ["/account"], "evaluated": true, "about_user": true}], "call": {"id": "call_5_0", "name": "pay", "arguments": "{\"account\": \"ann\", \"amount\": 6}", "caller": ""}, "is_answer": false, "downgraded": false, "edited": false, "waits": ["The tool has side effects."]}}');
INSERT INTO "steps" VALUES('b0725975ab014bc49334517065b97444',3,'{"type": "reply", "text": "Done.", "reasoning": "", "checks": [], "hosted": [], "end": "done", "stop_reason": "end_turn", "discarded": null, "by_model": true, "usage": {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 0, "cache_write_tokens": 0}, "cost": null, "model": "anthropic:m", "mode_asked": "strict", "mode_used": "strict", "target": "Anthropic strict", "seconds": 0.001}');
INSERT INTO "steps" VALUES('b0725975ab014bc49334517065b97444',4,'{"type": "end", "outcome": "completed", "message": "", "answer": "Done.", "rung": "preferred model", "fate": "returned", "edited": false}');
CREATE TABLE words (run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, words TEXT);
INSERT INTO "words" VALUES('fe53f18f45a14527b8bd4f75e90ce5c1','bank
anthropic:b
completed
81d5fbf1a291448581c51be8fe7a362d
{"ticket": "t-7"}
pay@ae01294f
bill@c1395b61
pay 5.

{"account": "ann", "amount": 5}
receipt 1
five.
five.
this is not valid json: expecting value at character 1. you wrote: five.
answer again.
{"amount": 5}
{"amount": 5}
');
INSERT INTO "words" VALUES('b0725975ab014bc49334517065b97444','bank
anthropic:m
completed
81d5fbf1a291448581c51be8fe7a362d
{}
pay@ae01294f
pay 6.

{"account": "ann", "amount": 6}
the call did not run. it needs a person''s approval, and there is nobody to ask.
done.
');
CREATE INDEX runs_by_time ON runs (started);
CREATE INDEX runs_by_conversation ON runs (conversation);
CREATE INDEX actions_waiting ON actions (run) WHERE fate = 'queued';
CREATE INDEX claims_by_run ON claims (run);
CREATE INDEX claims_by_conversation ON claims (conversation);
CREATE TABLE suite_runs (
    id TEXT PRIMARY KEY, started REAL, project TEXT, suite TEXT, fingerprint TEXT, layout TEXT
);
CREATE TABLE trials (
    run TEXT REFERENCES suite_runs ON DELETE CASCADE, number INTEGER, trial TEXT, steps TEXT, PRIMARY KEY (run, number)
);
INSERT INTO "suite_runs" VALUES('ab4c3b4545144c5c9bac6eda2b39a1b7',1.79888065723508882524e+09,'Shop','Routing','8d006b877f884c2f','[["c99d853a529fb671-1", "3909e6025825ad62-1"], [["current", "openai-chat:m", "44136fa355b3678a"]], 1]');
INSERT INTO "trials" VALUES('ab4c3b4545144c5c9bac6eda2b39a1b7',0,'[0, 0, 0, "passed", "", "", [["find", "find"]], 10, 5, null, 0.014]','[{"type": "prompt", "text": "Where is 7?"}, {"type": "reply", "text": "", "reasoning": "", "checks": [{"name": "find", "id": "find", "version": "f3354616", "value": {"order": "7"}, "parsed": true, "valid": true, "errors": [], "problems": [], "rules": [], "call": {"id": "call_1_0", "name": "find", "arguments": "{\"order\": \"7\"}", "caller": ""}, "is_answer": false, "downgraded": false, "edited": false, "waits": []}], "hosted": [], "end": "calls", "stop_reason": "tool_calls", "discarded": null, "by_model": true, "usage": {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 0, "cache_write_tokens": 0}, "cost": null, "model": "openai-chat:m", "mode_asked": "strict", "mode_used": "strict", "target": "OpenAI strict", "seconds": 0.014}]');
INSERT INTO "trials" VALUES('ab4c3b4545144c5c9bac6eda2b39a1b7',1,'[1, 0, 0, "failed", "invented argument", "invented order \"7\" for find", [["", "find"]], 10, 5, null, 0.017]','[{"type": "prompt", "text": "Thanks"}, {"type": "reply", "text": "", "reasoning": "", "checks": [{"name": "find", "id": "find", "version": "f3354616", "value": {"order": "7"}, "parsed": true, "valid": true, "errors": [], "problems": [], "rules": [], "call": {"id": "call_2_0", "name": "find", "arguments": "{\"order\": \"7\"}", "caller": ""}, "is_answer": false, "downgraded": false, "edited": false, "waits": []}], "hosted": [], "end": "calls", "stop_reason": "tool_calls", "discarded": null, "by_model": true, "usage": {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 0, "cache_write_tokens": 0}, "cost": null, "model": "openai-chat:m", "mode_asked": "strict", "mode_used": "strict", "target": "OpenAI strict", "seconds": 0.017}]');
COMMIT;
PRAGMA user_version = 1;
