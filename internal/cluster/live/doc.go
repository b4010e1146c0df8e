// Package live holds the tests that build real clusters in a lab. See "make test-cluster".
package live
