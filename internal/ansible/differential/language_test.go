package differential

import "fmt"

const onFirstHost = "inventory_hostname == 'CASEa'"

// languageCase is a play on two hosts, with a role, an included file and variables at several levels.
func languageCase(d dice) object {
	var tasks any = d.tasks(2, true)
	if d.chance(85) { // when all its hosts fail, the rest of the pack needs another run
		rescue := []any{fields{"debug": fields{"msg": "> caught"}}}
		tasks = list{newObject(fields{"block": tasks, "rescue": rescue})}
	}
	play := newObject(fields{"name": "CASE", "hosts": "CASE", "gather_facts": false, "tasks": tasks, "handlers": []any{
		fields{"name": "first", "debug": fields{"msg": "> first {{ v | default('-') }}"}, "listen": "both"},
		fields{"name": "second", "set_fact": fields{"w": "handled"}, "listen": "both"},
	}})
	d.maybe(play, 30, "vars", fields{"v": "play"}, fields{"v": "{{ w | default(7) }}"})
	d.maybe(play, 10, "serial", 1)
	d.maybe(play, 10, "force_handlers", true)
	d.maybe(play, 10, "vars_files", []any{"CASE-vars.yml"})
	d.maybe(play, 12, "roles", []any{"CASE"}, []any{fields{"role": "CASE", "v": "parameter"}})
	if _, hasRoles := play.optional["roles"]; hasRoles {
		play.fixed["ignore_errors"] = true
	}
	files := newObject(fields{
		"CASE-tasks.yml": d.tasks(0, false), "roles/CASE/tasks/main.yml": d.tasks(0, false), "CASE-vars.yml": fields{"v": "file"},
		"CASE.j2":      d.oneOf("", "#jinja2: trim_blocks: False\n", "#jinja2: lstrip_blocks: True\n").(string) + "{% include 'CASE-part.j2' %}",
		"CASE-part.j2": "<  {% if true %}\n  {% if true %}\n{{ v | default('-') }}{% endif %}{% endif %}>\n",
	})
	d.maybe(files, 40, "roles/CASE/defaults/main.yml", fields{"v": "default", "w": "default"})
	d.maybe(files, 25, "roles/CASE/vars/main.yml", fields{"v": "role"})
	d.maybe(files, 25, "group_vars/CASE.yml", fields{"v": "group"}, fields{"v": []int{1, 2}})
	d.maybe(files, 25, "host_vars/CASEa.yml", fields{"v": "host"}, fields{"w": 3})
	return newObject(fields{"play": play, "files": files})
}

func (d dice) tasks(depth int, mayInclude bool) (tasks list) {
	for range 1 + d.IntN(1+depth) {
		switch {
		case depth > 0 && d.chance(20):
			tasks = append(tasks, d.block(depth-1, mayInclude))
		case mayInclude && d.chance(25):
			tasks = append(tasks, d.include())
		case mayInclude && d.chance(6):
			tasks = append(tasks, fields{"meta": "flush_handlers"})
		default:
			tasks = append(tasks, d.task())
		}
	}
	return tasks
}

func (d dice) block(depth int, mayInclude bool) object {
	block := newObject(fields{"block": d.tasks(depth, mayInclude)})
	d.maybe(block, 50, "rescue", d.tasks(0, mayInclude))
	d.maybe(block, 35, "always", d.tasks(0, mayInclude))
	d.maybe(block, 20, "vars", fields{"v": "block"})
	d.maybe(block, 20, "when", d.condition())
	d.maybe(block, 10, "ignore_errors", true)
	return block
}

func (d dice) include() object {
	kind := d.IntN(4)
	task := newObject([]fields{
		{"include_tasks": "CASE-tasks.yml"}, {"include_role": fields{"name": "CASE", "public": d.chance(30)}},
		{"import_tasks": "CASE-tasks.yml"}, {"import_role": fields{"name": "CASE"}},
	}[kind])
	d.maybe(task, 25, "vars", fields{"v": "include"})
	d.maybe(task, 25, "when", d.condition())
	if isDynamic := kind < 2; isDynamic {
		d.maybe(task, 30, "loop", []any{"p", "q"})
		task.fixed["loop_control"] = fields{"loop_var": "outer"}
	}
	return task
}

func (d dice) condition() any {
	return d.oneOf(onFirstHost, "not "+onFirstHost, "v is defined", "w is not defined", "item | default(0) != 2", true, false,
		"r is defined and r is changed", "r is defined and r is failed", "r is not defined or r is not skipped",
		"r.item | default(0) != 1", "outer | default('') != 'p'")
}

func (d dice) expression() string {
	return fmt.Sprintf("{{ %s }}", d.oneOf("v | default('-')", "w | default('-')", "item | default(5)", "outer | default(none)",
		"[v | default(1)] + [item | default(2)]", "hostvars.CASEb.v | default('-')", "r.changed | default('-')", "secret",
		"lookup('template', 'CASE.j2')", "ansible_play_hosts", "role_name | default('-')", "ansible_loop.index | default(0)",
		"inventory_hostname", "v | default('-') | type_debug", "ansible_failed_hosts", "r.results | default([]) | length",
		"(w | default([]) if w | default([]) is sequence and w | default([]) is not string else []) + [1]"))
}

func (d dice) task() object {
	task := newObject(d.oneOf(
		fields{"debug": fields{"msg": "> " + d.expression()}}, fields{"debug": fields{"msg": "> " + d.expression()}},
		fields{"set_fact": fields{"v": d.expression()}}, fields{"set_fact": fields{"w": d.expression()}},
		fields{"assert": fields{"that": d.condition()}}, fields{"include_vars": "CASE-vars.yml"},
		fields{"debug": fields{"msg": "> {{ missing if " + onFirstHost + " else 1 }}"}},
	).(fields))
	d.maybe(task, 50, "register", "r")
	d.maybe(task, 25, "when", d.condition())
	d.maybe(task, 20, "changed_when", true, d.condition())
	d.maybe(task, 15, "failed_when", d.condition())
	d.maybe(task, 20, "ignore_errors", true, "{{ item | default(1) == 1 }}")
	d.maybe(task, 20, "notify", "first", "both")
	d.maybe(task, 15, "vars", fields{"v": "task"})
	d.maybe(task, 8, "run_once", true)
	d.maybe(task, 15, "delegate_to", "CASEb", "{{ 'CASEb' if "+onFirstHost+" else omit }}")
	d.maybe(task, 15, "delegate_facts", true)
	if d.chance(6) {
		task.fixed["until"], task.fixed["retries"], task.fixed["delay"] = d.condition(), 1, 0
	}
	if d.chance(35) {
		task.optional[d.oneOf("loop", "with_items").(string)] = d.oneOf([]any{1, 2}, []any{1, 2, 3}, []any{}, []any{[]int{1}, 2})
		controls := []any{fields{"extended": true}, fields{"index_var": "i"}, fields{"label": "{{ v | default('-') }}"}}
		if d.minor > 17 {
			controls = append(controls, fields{"break_when": d.condition()})
		}
		d.maybe(task, 40, "loop_control", controls...)
	}
	return task
}
