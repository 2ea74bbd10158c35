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
INSERT INTO "experiments" VALUES(1,'pretraining','file:///artifacts','active',1798231974872,1798231974872,'default');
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
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'d69487f96f824cb8800201e3c3c8d0e5',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.5,2,'d69487f96f824cb8800201e3c3c8d0e5',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.7,3,'d69487f96f824cb8800201e3c3c8d0e5',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.31,1,'176cb64482e14280bb9a764f15f74fa5',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.51,2,'176cb64482e14280bb9a764f15f74fa5',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.45,3,'176cb64482e14280bb9a764f15f74fa5',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.71,4,'176cb64482e14280bb9a764f15f74fa5',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.32,1,'1af0dfe05bb94b8ab7121c331196b0e7',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.52,2,'1af0dfe05bb94b8ab7121c331196b0e7',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.72,3,'1af0dfe05bb94b8ab7121c331196b0e7',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'b32ab0e3a2034ccc8d37dbe19a0defb5',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.5,2,'b32ab0e3a2034ccc8d37dbe19a0defb5',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.6,3,'b32ab0e3a2034ccc8d37dbe19a0defb5',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.31,1,'4fd6159e37fd4ecd84f044aa0a907ebb',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.51,2,'4fd6159e37fd4ecd84f044aa0a907ebb',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.45,3,'4fd6159e37fd4ecd84f044aa0a907ebb',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.61,4,'4fd6159e37fd4ecd84f044aa0a907ebb',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.32,1,'475461d3a96a430e9d22b59bc0ca6c67',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.52,2,'475461d3a96a430e9d22b59bc0ca6c67',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.62,3,'475461d3a96a430e9d22b59bc0ca6c67',30,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'ccea8283f78c4383aac8b7ce870e3e35',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',1.79769313486231562234e+308,2,'ccea8283f78c4383aac8b7ce870e3e35',20,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.0,3,'ccea8283f78c4383aac8b7ce870e3e35',30,1);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'606e24439eb249bba2556ad33cb9b19e',10,0);
INSERT INTO "metrics" VALUES('eval/accuracy',0.3,1,'99aac705d0f84f0591eac1fd77c89fde',10,0);
CREATE TABLE "params" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000) NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT param_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid)
);
INSERT INTO "params" VALUES('objective','masked','d69487f96f824cb8800201e3c3c8d0e5');
INSERT INTO "params" VALUES('seed','0','d69487f96f824cb8800201e3c3c8d0e5');
INSERT INTO "params" VALUES('batch_size','64','d69487f96f824cb8800201e3c3c8d0e5');
INSERT INTO "params" VALUES('objective','masked','176cb64482e14280bb9a764f15f74fa5');
INSERT INTO "params" VALUES('seed','1','176cb64482e14280bb9a764f15f74fa5');
INSERT INTO "params" VALUES('batch_size','64','176cb64482e14280bb9a764f15f74fa5');
INSERT INTO "params" VALUES('objective','masked','1af0dfe05bb94b8ab7121c331196b0e7');
INSERT INTO "params" VALUES('seed','2','1af0dfe05bb94b8ab7121c331196b0e7');
INSERT INTO "params" VALUES('batch_size','64','1af0dfe05bb94b8ab7121c331196b0e7');
INSERT INTO "params" VALUES('objective','causal','b32ab0e3a2034ccc8d37dbe19a0defb5');
INSERT INTO "params" VALUES('seed','0','b32ab0e3a2034ccc8d37dbe19a0defb5');
INSERT INTO "params" VALUES('batch_size','64','b32ab0e3a2034ccc8d37dbe19a0defb5');
INSERT INTO "params" VALUES('objective','causal','4fd6159e37fd4ecd84f044aa0a907ebb');
INSERT INTO "params" VALUES('seed','1','4fd6159e37fd4ecd84f044aa0a907ebb');
INSERT INTO "params" VALUES('batch_size','64','4fd6159e37fd4ecd84f044aa0a907ebb');
INSERT INTO "params" VALUES('objective','causal','475461d3a96a430e9d22b59bc0ca6c67');
INSERT INTO "params" VALUES('seed','2','475461d3a96a430e9d22b59bc0ca6c67');
INSERT INTO "params" VALUES('batch_size','64','475461d3a96a430e9d22b59bc0ca6c67');
INSERT INTO "params" VALUES('objective','diverged','ccea8283f78c4383aac8b7ce870e3e35');
INSERT INTO "params" VALUES('seed','5','ccea8283f78c4383aac8b7ce870e3e35');
INSERT INTO "params" VALUES('batch_size','64','ccea8283f78c4383aac8b7ce870e3e35');
INSERT INTO "params" VALUES('objective','failed','606e24439eb249bba2556ad33cb9b19e');
INSERT INTO "params" VALUES('seed','6','606e24439eb249bba2556ad33cb9b19e');
INSERT INTO "params" VALUES('batch_size','64','606e24439eb249bba2556ad33cb9b19e');
INSERT INTO "params" VALUES('objective','deleted','99aac705d0f84f0591eac1fd77c89fde');
INSERT INTO "params" VALUES('seed','7','99aac705d0f84f0591eac1fd77c89fde');
INSERT INTO "params" VALUES('batch_size','64','99aac705d0f84f0591eac1fd77c89fde');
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
INSERT INTO "runs" VALUES('d69487f96f824cb8800201e3c3c8d0e5','masked-0','UNKNOWN','','','unknown','FINISHED',1798231974875,1798231974920,'','active','file:///artifacts/d69487f96f824cb8800201e3c3c8d0e5/artifacts',1,NULL);
INSERT INTO "runs" VALUES('176cb64482e14280bb9a764f15f74fa5','masked-1','UNKNOWN','','','unknown','FINISHED',1798231974928,1798231974962,'','active','file:///artifacts/176cb64482e14280bb9a764f15f74fa5/artifacts',1,NULL);
INSERT INTO "runs" VALUES('1af0dfe05bb94b8ab7121c331196b0e7','masked-2','UNKNOWN','','','unknown','FINISHED',1798231974966,1798231975007,'','active','file:///artifacts/1af0dfe05bb94b8ab7121c331196b0e7/artifacts',1,NULL);
INSERT INTO "runs" VALUES('b32ab0e3a2034ccc8d37dbe19a0defb5','causal-0','UNKNOWN','','','unknown','FINISHED',1798231975012,1798231975043,'','active','file:///artifacts/b32ab0e3a2034ccc8d37dbe19a0defb5/artifacts',1,NULL);
INSERT INTO "runs" VALUES('4fd6159e37fd4ecd84f044aa0a907ebb','causal-1','UNKNOWN','','','unknown','FINISHED',1798231975047,1798231975088,'','active','file:///artifacts/4fd6159e37fd4ecd84f044aa0a907ebb/artifacts',1,NULL);
INSERT INTO "runs" VALUES('475461d3a96a430e9d22b59bc0ca6c67','causal-2','UNKNOWN','','','unknown','FINISHED',1798231975093,1798231975126,'','active','file:///artifacts/475461d3a96a430e9d22b59bc0ca6c67/artifacts',1,NULL);
INSERT INTO "runs" VALUES('ccea8283f78c4383aac8b7ce870e3e35','diverged-5','UNKNOWN','','','unknown','FINISHED',1798231975131,1798231975158,'','active','file:///artifacts/ccea8283f78c4383aac8b7ce870e3e35/artifacts',1,NULL);
INSERT INTO "runs" VALUES('606e24439eb249bba2556ad33cb9b19e','failed-6','UNKNOWN','','','unknown','FAILED',1798231975162,1798231975180,'','active','file:///artifacts/606e24439eb249bba2556ad33cb9b19e/artifacts',1,NULL);
INSERT INTO "runs" VALUES('99aac705d0f84f0591eac1fd77c89fde','deleted-7','UNKNOWN','','','unknown','FINISHED',1798231975184,1798231975204,'','deleted','file:///artifacts/99aac705d0f84f0591eac1fd77c89fde/artifacts',1,1798231975210);
CREATE TABLE tags ("key" VARCHAR(250) NOT NULL, value VARCHAR(8000), run_uuid VARCHAR(32) NOT NULL);
