// Package tooltest runs the real tools that sit on top of Ansible, and real container engines, against Slipway. It has only tests.
package tooltest
