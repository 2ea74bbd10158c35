CREATE TABLE "experiments" (
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	artifact_location VARCHAR(256), 
	lifecycle_stage VARCHAR(32), 
	creation_time BIGINT, 
	last_update_time BIGINT, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT experiment_pk PRIMARY KEY (experiment_id), 
	CONSTRAINT experiments_lifecycle_stage CHECK (lifecycle_stage IN ('active', 'deleted')), 
	CONSTRAINT uq_experiments_workspace_name UNIQUE (workspace, name)
);
INSERT INTO "experiments" VALUES(1,'pretraining','file:///artifacts','active',1798590195152,1798590195152,'default');
CREATE TABLE "metrics" (
	"key" VARCHAR(250) NOT NULL, 
	value FLOAT NOT NULL, 
	timestamp BIGINT NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	step BIGINT DEFAULT '0' NOT NULL, 
	is_nan BOOLEAN DEFAULT '0' NOT NULL, 
	CONSTRAINT metric_pk PRIMARY KEY ("key", timestamp, step, run_uuid, value, is_nan), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid), 
	CHECK (is_nan IN (0, 1))
);
INSERT INTO "metrics" VALUES('eval/accuracy',0.71,1,'d201e7975cd3414b986607df2bd1444b',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'5789314888d4463c9379d515501e00ec',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.5,2,'5789314888d4463c9379d515501e00ec',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.7,3,'5789314888d4463c9379d515501e00ec',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.31,1,'70c8d4a6d225416ba50cb34724b677af',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.51,2,'70c8d4a6d225416ba50cb34724b677af',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.45,3,'70c8d4a6d225416ba50cb34724b677af',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.71,4,'70c8d4a6d225416ba50cb34724b677af',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.32,1,'abe404fe902a43cda28d97780837f909',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.52,2,'abe404fe902a43cda28d97780837f909',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.72,3,'abe404fe902a43cda28d97780837f909',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'aaa5fd4dcc6d4d5b84a5f5df2ab02ef7',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.5,2,'aaa5fd4dcc6d4d5b84a5f5df2ab02ef7',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.6,3,'aaa5fd4dcc6d4d5b84a5f5df2ab02ef7',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.31,1,'088e7f98410e4ec6980ae3a845690068',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.51,2,'088e7f98410e4ec6980ae3a845690068',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.45,3,'088e7f98410e4ec6980ae3a845690068',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.61,4,'088e7f98410e4ec6980ae3a845690068',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.32,1,'059ad3be4eb54a1c886154e957a9f29c',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.52,2,'059ad3be4eb54a1c886154e957a9f29c',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.62,3,'059ad3be4eb54a1c886154e957a9f29c',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'ceaf453c51e44deaa2d714eefe9aadb4',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',1.79769313486231562234e+308,2,'ceaf453c51e44deaa2d714eefe9aadb4',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.0,3,'ceaf453c51e44deaa2d714eefe9aadb4',30,1);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'f4ad68080bdd4e2a98e8df5729060289',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'c8ee6cccc5fa4be1b70e5f977a31a628',10,0);
CREATE TABLE "params" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000) NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT param_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid)
);
INSERT INTO "params" VALUES('objective','masked','d201e7975cd3414b986607df2bd1444b');
INSERT INTO "params" VALUES('objective','masked','5789314888d4463c9379d515501e00ec');
INSERT INTO "params" VALUES('seed','0','5789314888d4463c9379d515501e00ec');
INSERT INTO "params" VALUES('batch_size','64','5789314888d4463c9379d515501e00ec');
INSERT INTO "params" VALUES('objective','masked','70c8d4a6d225416ba50cb34724b677af');
INSERT INTO "params" VALUES('seed','1','70c8d4a6d225416ba50cb34724b677af');
INSERT INTO "params" VALUES('batch_size','64','70c8d4a6d225416ba50cb34724b677af');
INSERT INTO "params" VALUES('objective','masked','abe404fe902a43cda28d97780837f909');
INSERT INTO "params" VALUES('seed','2','abe404fe902a43cda28d97780837f909');
INSERT INTO "params" VALUES('batch_size','64','abe404fe902a43cda28d97780837f909');
INSERT INTO "params" VALUES('objective','causal','aaa5fd4dcc6d4d5b84a5f5df2ab02ef7');
INSERT INTO "params" VALUES('seed','0','aaa5fd4dcc6d4d5b84a5f5df2ab02ef7');
INSERT INTO "params" VALUES('batch_size','64','aaa5fd4dcc6d4d5b84a5f5df2ab02ef7');
INSERT INTO "params" VALUES('objective','causal','088e7f98410e4ec6980ae3a845690068');
INSERT INTO "params" VALUES('seed','1','088e7f98410e4ec6980ae3a845690068');
INSERT INTO "params" VALUES('batch_size','64','088e7f98410e4ec6980ae3a845690068');
INSERT INTO "params" VALUES('objective','causal','059ad3be4eb54a1c886154e957a9f29c');
INSERT INTO "params" VALUES('seed','2','059ad3be4eb54a1c886154e957a9f29c');
INSERT INTO "params" VALUES('batch_size','64','059ad3be4eb54a1c886154e957a9f29c');
INSERT INTO "params" VALUES('objective','diverged','ceaf453c51e44deaa2d714eefe9aadb4');
INSERT INTO "params" VALUES('seed','5','ceaf453c51e44deaa2d714eefe9aadb4');
INSERT INTO "params" VALUES('batch_size','64','ceaf453c51e44deaa2d714eefe9aadb4');
INSERT INTO "params" VALUES('objective','failed','f4ad68080bdd4e2a98e8df5729060289');
INSERT INTO "params" VALUES('seed','6','f4ad68080bdd4e2a98e8df5729060289');
INSERT INTO "params" VALUES('batch_size','64','f4ad68080bdd4e2a98e8df5729060289');
INSERT INTO "params" VALUES('objective','deleted','c8ee6cccc5fa4be1b70e5f977a31a628');
INSERT INTO "params" VALUES('seed','7','c8ee6cccc5fa4be1b70e5f977a31a628');
INSERT INTO "params" VALUES('batch_size','64','c8ee6cccc5fa4be1b70e5f977a31a628');
CREATE TABLE "runs" (
	run_uuid VARCHAR(32) NOT NULL, 
	name VARCHAR(250), 
	source_type VARCHAR(20), 
	source_name VARCHAR(500), 
	entry_point_name VARCHAR(50), 
	user_id VARCHAR(256), 
	status VARCHAR(9), 
	start_time BIGINT, 
	end_time BIGINT, 
	source_version VARCHAR(50), 
	lifecycle_stage VARCHAR(20), 
	artifact_uri VARCHAR(200), 
	experiment_id INTEGER, deleted_time BIGINT, 
	CONSTRAINT run_pk PRIMARY KEY (run_uuid), 
	CONSTRAINT source_type CHECK (source_type IN ('NOTEBOOK', 'JOB', 'LOCAL', 'UNKNOWN', 'PROJECT')), 
	CONSTRAINT runs_lifecycle_stage CHECK (lifecycle_stage IN ('active', 'deleted')), 
	FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id), 
	CHECK (status IN ('SCHEDULED', 'FAILED', 'FINISHED', 'RUNNING', 'KILLED'))
);
INSERT INTO "runs" VALUES('d201e7975cd3414b986607df2bd1444b','masked-all','UNKNOWN','','','unknown','FINISHED',1798590195157,1798590195286,'','active','file:///artifacts/d201e7975cd3414b986607df2bd1444b/artifacts',1,NULL);
INSERT INTO "runs" VALUES('5789314888d4463c9379d515501e00ec','masked-0','UNKNOWN','','','unknown','FINISHED',1798590195322,1798590195490,'','active','file:///artifacts/5789314888d4463c9379d515501e00ec/artifacts',1,NULL);
INSERT INTO "runs" VALUES('70c8d4a6d225416ba50cb34724b677af','masked-1','UNKNOWN','','','unknown','FINISHED',1798590195514,1798590195702,'','active','file:///artifacts/70c8d4a6d225416ba50cb34724b677af/artifacts',1,NULL);
INSERT INTO "runs" VALUES('abe404fe902a43cda28d97780837f909','masked-2','UNKNOWN','','','unknown','FINISHED',1798590195726,1798590195895,'','active','file:///artifacts/abe404fe902a43cda28d97780837f909/artifacts',1,NULL);
INSERT INTO "runs" VALUES('aaa5fd4dcc6d4d5b84a5f5df2ab02ef7','causal-0','UNKNOWN','','','unknown','FINISHED',1798590195922,1798590196094,'','active','file:///artifacts/aaa5fd4dcc6d4d5b84a5f5df2ab02ef7/artifacts',1,NULL);
INSERT INTO "runs" VALUES('088e7f98410e4ec6980ae3a845690068','causal-1','UNKNOWN','','','unknown','FINISHED',1798590196130,1798590196342,'','active','file:///artifacts/088e7f98410e4ec6980ae3a845690068/artifacts',1,NULL);
INSERT INTO "runs" VALUES('059ad3be4eb54a1c886154e957a9f29c','causal-2','UNKNOWN','','','unknown','FINISHED',1798590196362,1798590196530,'','active','file:///artifacts/059ad3be4eb54a1c886154e957a9f29c/artifacts',1,NULL);
INSERT INTO "runs" VALUES('ceaf453c51e44deaa2d714eefe9aadb4','diverged-5','UNKNOWN','','','unknown','FINISHED',1798590196554,1798590196706,'','active','file:///artifacts/ceaf453c51e44deaa2d714eefe9aadb4/artifacts',1,NULL);
INSERT INTO "runs" VALUES('f4ad68080bdd4e2a98e8df5729060289','failed-6','UNKNOWN','','','unknown','FAILED',1798590196733,1798590196858,'','active','file:///artifacts/f4ad68080bdd4e2a98e8df5729060289/artifacts',1,NULL);
INSERT INTO "runs" VALUES('c8ee6cccc5fa4be1b70e5f977a31a628','deleted-7','UNKNOWN','','','unknown','FINISHED',1798590196882,1798590197019,'','deleted','file:///artifacts/c8ee6cccc5fa4be1b70e5f977a31a628/artifacts',1,1798590197044);
CREATE TABLE "tags" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000), 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT tag_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid)
);
INSERT INTO "tags" VALUES('mlflow.runName','masked-all','d201e7975cd3414b986607df2bd1444b');
INSERT INTO "tags" VALUES('mlflow.parentRunId','d201e7975cd3414b986607df2bd1444b','5789314888d4463c9379d515501e00ec');
INSERT INTO "tags" VALUES('mlflow.runName','masked-0','5789314888d4463c9379d515501e00ec');
INSERT INTO "tags" VALUES('mlflow.parentRunId','d201e7975cd3414b986607df2bd1444b','70c8d4a6d225416ba50cb34724b677af');
INSERT INTO "tags" VALUES('mlflow.runName','masked-1','70c8d4a6d225416ba50cb34724b677af');
INSERT INTO "tags" VALUES('mlflow.parentRunId','d201e7975cd3414b986607df2bd1444b','abe404fe902a43cda28d97780837f909');
INSERT INTO "tags" VALUES('mlflow.runName','masked-2','abe404fe902a43cda28d97780837f909');
INSERT INTO "tags" VALUES('mlflow.runName','causal-0','aaa5fd4dcc6d4d5b84a5f5df2ab02ef7');
INSERT INTO "tags" VALUES('mlflow.runName','causal-1','088e7f98410e4ec6980ae3a845690068');
INSERT INTO "tags" VALUES('mlflow.runName','causal-2','059ad3be4eb54a1c886154e957a9f29c');
INSERT INTO "tags" VALUES('mlflow.runName','diverged-5','ceaf453c51e44deaa2d714eefe9aadb4');
INSERT INTO "tags" VALUES('mlflow.runName','failed-6','f4ad68080bdd4e2a98e8df5729060289');
INSERT INTO "tags" VALUES('mlflow.runName','deleted-7','c8ee6cccc5fa4be1b70e5f977a31a628');
