first: {cmd.run: [name: echo first >>states.log, cwd: /proc/self/cwd]}
second: {cmd.run: [name: test -e fixed && echo second >>states.log, cwd: /proc/self/cwd]}
