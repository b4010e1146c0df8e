package differential

import (
	"errors"
	"os"
	"path/filepath"
)

// target is the path that a file module works on. Its folder also holds "other", a file, and "folder".
const target = "{{ playbook_dir }}/hosts/CASE/it"

const beside = "{{ playbook_dir }}/hosts/CASE/"

// fileCase is one task of a file module, and the state in which it finds its target.
func fileCase(d dice) object {
	name := d.oneOf("file", "file", "file", "copy", "copy", "template", "lineinfile", "lineinfile", "lineinfile",
		"blockinfile", "blockinfile", "replace", "stat").(string)
	args := newObject(fields{})
	path := d.oneOf(target, target, target, target, target, target, beside+"new/it")
	start := d.oneOf("absent", "file", "file", "file", "link", "dangling link", "hard link", "folder", "link to folder")
	switch name {
	case "file":
		d.fileOptions(args, path)
	case "copy", "template":
		d.copyOptions(name, args, path)
	case "stat":
		args.fixed["path"] = path
		d.maybe(args, 50, "follow", true)
	default:
		d.editOptions(name, args, path)
		start = d.oneOf(start, "file", "file")
	}
	if name != "stat" {
		d.maybe(args, 30, "mode", "0600", "u+x", "g=u,o-r", "a=rX", 0o640, nil)
	}
	task := newObject(fields{name: args, "register": "r", "ignore_errors": true})
	d.maybe(task, 12, "check_mode", true)
	contents := d.oneOf("a=1\nb=2\nc=3\n", "a=1\r\nb=2\r\n", "a=1\nb=2", "", "b=2\nb=2\n\n",
		"a=1\n# BEGIN ANSIBLE MANAGED BLOCK\nold\n# END ANSIBLE MANAGED BLOCK\nb=2\n")
	play := newObject(fields{"name": "CASE", "hosts": "CASEa", "gather_facts": false, "tasks": list{task}})
	files := newObject(fields{"CASE.j2": d.oneOf("a={{ 1 }}\n", "", "a=1\r\nb=2", "{% if false %}\nx\n{% endif %}\n")})
	return newObject(fields{"play": play, "files": files, "start": start, "contents": contents})
}

func (d dice) fileOptions(args object, path any) {
	state := d.oneOf("absent", "directory", "file", "touch", "link", "link", "hard", "hard", nil)
	args.fixed["path"], args.fixed["state"] = path, state
	if state == "link" || state == "hard" {
		args.fixed["src"] = d.oneOf(beside+"other", beside+"other", beside+"pointer", beside+"missing", beside+"folder")
	}
	d.maybe(args, 35, "force", true)
	d.maybe(args, 35, "follow", false)
	if state == "directory" {
		d.maybe(args, 40, "recurse", true)
	}
}

func (d dice) copyOptions(name string, args object, path any) {
	args.fixed["dest"] = d.oneOf(path, path, path, path.(string)+"/")
	switch {
	case name == "template" || d.chance(30):
		args.fixed["src"] = "CASE.j2"
	case d.chance(50):
		args.fixed["content"] = d.oneOf("a=1\nb=2\nc=3\n", "", "x", 5, []int{1})
	default:
		args.fixed["src"], args.fixed["remote_src"] = beside+d.oneOf("other", "pointer", "folder", "folder/").(string), true
	}
	d.maybe(args, 20, "force", false)
	d.maybe(args, 35, "follow", true)
}

func (d dice) editOptions(name string, args object, path any) {
	args.fixed["path"] = path
	pattern := d.oneOf("^b=", "2$", "^(a)=.*$", "nowhere", "=")
	if name == "replace" {
		args.fixed["regexp"] = pattern
		d.maybe(args, 80, "replace", "x", `\g<0>\n`, "", nil)
		d.maybe(args, 20, "after", "a=1", "nowhere")
		d.maybe(args, 20, "before", "c=", "b=")
		return
	}
	d.maybe(args, 20, "state", "absent")
	d.maybe(args, 35, "create", true)
	d.maybe(args, 45, d.oneOf("insertafter", "insertbefore").(string), "^a", "^b", "EOF", "BOF", "nowhere", nil)
	if name == "blockinfile" {
		d.maybe(args, 90, "block", "new", "one\ntwo\n", "old", "", nil)
		d.maybe(args, 20, "append_newline", true)
		d.maybe(args, 20, "prepend_newline", true)
		return
	}
	args.fixed["line"] = d.oneOf("b=2", "b=9", "z=0", "", 7)
	d.maybe(args, 55, d.oneOf("regexp", "regexp", "search_string").(string), pattern)
	d.maybe(args, 20, "firstmatch", true)
	d.maybe(args, 12, "backrefs", true)
}

// prepareTarget makes a case's folder on the host.
func prepareTarget(dir, start, contents string) error {
	at := func(name string) string { return filepath.Join(dir, name) }
	if err := os.MkdirAll(at("folder"), 0o755); err != nil {
		return err
	}
	for name, data := range map[string]string{"other": "other\n", "folder/inside": "inside\n", "real": contents} {
		if err := os.WriteFile(at(name), []byte(data), 0o644); err != nil {
			return err
		}
	}
	if err := os.Symlink(at("other"), at("pointer")); err != nil {
		return err
	}
	switch start {
	case "file":
		return os.Rename(at("real"), at("it"))
	case "link":
		return os.Symlink("real", at("it"))
	case "dangling link":
		return os.Symlink("gone", at("it"))
	case "hard link":
		return os.Link(at("real"), at("it"))
	case "folder":
		return os.Mkdir(at("it"), 0o755)
	case "link to folder":
		return errors.Join(os.Mkdir(at("room"), 0o755), os.Symlink("room", at("it")))
	}
	return nil
}

// accountCase is one or two tasks on a user or a group, and then their lines in the account files.
func accountCase(d dice) object {
	var tasks list
	for range 1 + d.IntN(2) {
		name, args := "user", newObject(fields{"name": "CASE"})
		if d.chance(25) {
			name, args.fixed["gid"] = "group", d.oneOf("3NUMBER", "4NUMBER")
			d.maybe(args, 30, "system", true)
		} else {
			d.userOptions(args)
		}
		d.maybe(args, 15, "state", "absent")
		task := newObject(fields{name: args, "register": "r", "ignore_errors": true})
		d.maybe(task, 10, "check_mode", true)
		tasks = append(tasks, task)
	}
	show := fields{"debug": fields{"msg": "> {{ lookup('pipe', 'grep -h CASE /etc/passwd /etc/group /etc/shadow || true') }}"}}
	play := newObject(fields{"name": "CASE", "hosts": "CASEa", "gather_facts": false, "tasks": tasks, "post_tasks": []any{show}})
	return newObject(fields{"play": play, "files": newObject(fields{}), "start": d.oneOf("absent", "folder"), "contents": ""})
}

func (d dice) userOptions(args object) {
	args.fixed["uid"], args.fixed["home"] = d.oneOf("2NUMBER", "2NUMBER", "1NUMBER"), d.oneOf(target, target, beside+"new/home")
	d.maybe(args, 30, "group", "daemon", "1", "nowhere", nil)
	d.maybe(args, 40, "groups", "adm", "adm,disk", []string{"disk"}, "", []string{}, nil)
	if args.optional["groups"] != nil {
		d.maybe(args, 40, "append", false, true)
	}
	d.maybe(args, 30, "comment", "A Name", "", nil)
	d.maybe(args, 30, "shell", "/bin/bash", "")
	d.maybe(args, 25, "create_home", false)
	d.maybe(args, 20, "move_home", true)
	d.maybe(args, 30, "password", "$1$salt$0123456789012345678901", "!", "*", "")
	d.maybe(args, 20, "password_lock", true, false)
	d.maybe(args, 15, "update_password", "on_create")
	d.maybe(args, 20, "expires", 2000000000, -1, 0)
	d.maybe(args, 15, "password_expire_max", 90, 0)
	d.maybe(args, 15, "remove", true)
}
