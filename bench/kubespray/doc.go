// Package kubespray times unmodified Kubespray on an offline lab, under Slipway and under Ansible.
// Run it with "make bench-kubespray KUBESPRAY=DIR".
package kubespray
