package differential

// sequenceCase is several tasks on two hosts that share their files. Many find nothing to do, so Slipway asks the
// next ones early, and the others change what those would find: through a module, a command, a lookup or the other host.
func sequenceCase(d dice) object {
	var tasks list
	for range 3 + d.IntN(4) {
		task := newObject(d.fileTask())
		task.fixed["ignore_errors"] = true
		d.maybe(task, 50, "register", "r")
		d.maybe(task, 30, "when", onFirstHost, "not "+onFirstHost, "r is not defined or r is changed", "r is defined and r is not failed")
		d.maybe(task, 10, "changed_when", false)
		d.maybe(task, 15, "loop", []any{1, 2})
		tasks = append(tasks, task)
		if _, isRegistered := task.optional["register"]; isRegistered {
			const seen = "> {{ r.content | default('-') }} {{ r.stat.checksum | default('-') }} {{ r.matched | default('-') }}"
			tasks = append(tasks, fields{"debug": fields{"msg": seen}})
		}
	}
	tasks = append(tasks, fields{"set_fact": fields{"r": "-"}}) // whole results hold times, and the other generator compares them
	play := newObject(fields{"name": "CASE", "hosts": "CASE", "gather_facts": false, "tasks": tasks})
	return newObject(fields{"play": play, "files": newObject(fields{}), "start": "file", "contents": "a=1\n"})
}

func (d dice) fileTask() fields {
	if d.chance(65) {
		return d.oneOf(
			fields{"stat": fields{"path": target}},
			fields{"slurp": fields{"src": target}},
			fields{"find": fields{"paths": beside, "patterns": "it"}},
			fields{"lineinfile": fields{"path": target, "line": "a={{ v | default(1) }}", "regexp": "^a="}},
			fields{"copy": fields{"dest": target, "content": "a=1\n"}},
			fields{"file": fields{"path": target, "mode": "0644"}},
			fields{"shell": fields{"cmd": "echo made >" + target, "creates": target}},
		).(fields)
	}
	return d.oneOf(
		fields{"shell": "echo b=2 >>" + target},
		fields{"file": fields{"path": target, "state": "absent"}},
		fields{"copy": fields{"dest": target, "content": "{{ inventory_hostname[-1] }}\n"}},
		fields{"set_fact": fields{"v": 2}},
		fields{"debug": fields{"msg": "> {{ lookup('pipe', 'rm -f ' ~ playbook_dir ~ '/hosts/CASE/it') }}"}},
	).(fields)
}
