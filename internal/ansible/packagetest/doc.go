// Package packagetest holds the package modules to what Ansible answered on a lab host.
//
// Each testdata/NAME.yml is a list of tasks, and NAME.want has Ansible's results. A comment
// "# loose: KEY..." in a task leaves those keys of its result out. To record:
//
//	SLIPWAY_RECORD_FROM=/folder/of/ansible-playbook go test -tags lab ./internal/ansible/packagetest -run Recorded/NAME
package packagetest
