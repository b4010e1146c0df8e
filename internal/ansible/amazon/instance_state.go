package amazon

import (
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/value"
)

// goal is the state in which the task leaves instances, or "" if it leaves them as they are.
func (f fleet) goal() string {
	switch f.text("state") {
	case "present":
		return ""
	case "stopped":
		return "stopped"
	case "terminated", "absent":
		return "terminated"
	}
	return "running"
}

func (f fleet) bringToState(instances []*value.Dict) *value.Dict {
	goal, ids := f.goal(), column(instances, "InstanceId")
	if goal == "" {
		return &value.Dict{}
	}
	restart := f.text("state") == "restarted" || f.text("state") == "rebooted"
	if restart {
		f.awaitState(f.move(instances, "stopped"), "stopped")
		instances = f.instancesByID(ids)
	}
	moved := f.move(instances, goal)
	if f.flag("wait") {
		f.awaitGoal(column(slices.DeleteFunc(instances, func(i *value.Dict) bool { return goal != "terminated" && isDying(i) }), "InstanceId"))
	}
	result := value.DictOf("instances", listOf(f.instancesByID(ids), described))
	report := func(verb string) { with(result, verb+"_success", moved, verb+"_failed", &value.List{}) }
	switch {
	case restart:
		report("reboot")
		return with(result, "msg", "Instances restarted")
	case goal == "running":
		report("start")
		report("reboot")
		return with(result, "msg", "Instances started")
	case goal == "stopped":
		report("stop")
	default:
		report("terminate")
	}
	return with(result, "msg", "Instances "+goal)
}

func isDying(instance *value.Dict) bool {
	return !slices.Contains(livingStates(), instance.GetDict("State").GetString("Name"))
}

// move sends instances on their way to a state, and returns those that were not on it.
func (f fleet) move(instances []*value.Dict, goal string) []string {
	in := func(states ...value.Value) []string {
		return column(where(instances, "State.Name", states...), "InstanceId")
	}
	action, ids := "ec2:TerminateInstances", in("pending", "running", "stopping", "stopped")
	switch goal {
	case "running":
		action, ids = "ec2:StartInstances", in("stopping", "stopped")
		f.awaitState(in("stopping"), "stopped")
	case "stopped":
		action, ids = "ec2:StopInstances", in("pending", "running")
		f.awaitState(in("pending"), "running")
	}
	if len(ids) > 0 {
		f.call(action, "InstanceIds", ids)
	}
	return ids
}

func (f fleet) awaitGoal(ids []string) {
	f.awaitState(ids, f.goal())
	if state := f.text("state"); len(ids) > 0 && (state == "started" || state == "restarted") {
		passed := f.tryAwait(f.timeout(), func() bool {
			var healthy int
			for batch := range slices.Chunk(ids, 100) { // the most that a request takes
				healthy += len(where(f.list("ec2:DescribeInstanceStatus", "InstanceStatuses", "InstanceIds", batch), "InstanceStatus.Status", "ok"))
			}
			return healthy == len(ids)
		})
		if !passed {
			f.warn(fmt.Sprintf("the instances %v took more than %s to pass their status checks", ids, f.timeout()))
		}
	}
}

// awaitState warns if time runs out, as Ansible does, but fails if an instance dies.
func (f fleet) awaitState(ids []string, state string) {
	reached := len(ids) == 0 || f.tryAwait(f.timeout(), func() bool {
		instances := f.instancesByID(ids)
		if at := slices.IndexFunc(instances, isDying); at >= 0 && state != "terminated" {
			f.fail("%s was terminated before it was %s: %s", instances[at].GetString("InstanceId"), state, instances[at].GetDict("StateReason").GetString("Message"))
		}
		arrived := len(where(instances, "State.Name", state))
		return arrived == len(ids) || (state == "terminated" && arrived == len(instances))
	})
	if !reached {
		f.warn(fmt.Sprintf("the instances %v took more than %s to be %s", ids, f.timeout(), state))
	}
}
