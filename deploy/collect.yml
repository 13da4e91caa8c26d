# Collects a brief report from each host, into ./fleet:
#   ansible-playbook -i INVENTORY deploy/collect.yml -e ixprobe_bundle=dist/ixprobe-py3.10-x86_64.pyz
# docs/diff.md lists the variables.
- name: Scan each host
  hosts: "{{ ixprobe_hosts | default('all') }}"
  gather_facts: false
  ignore_unreachable: true
  vars:
    here: "{{ lookup('ansible.builtin.env', 'PWD') }}"
    reports: "{{ [here, ixprobe_reports | default('fleet')] | path_join }}"
  tasks:
    - name: Make the folder for the reports
      ansible.builtin.file: {path: "{{ reports }}", state: directory, mode: "0755"}
      delegate_to: localhost
      become: false
      run_once: true

    - name: Remove an earlier report, which would pass for today's
      ansible.builtin.file: {path: "{{ reports }}/{{ inventory_hostname }}.tar.gz", state: absent}
      delegate_to: localhost
      become: false

    - name: Make a folder on the host
      ansible.builtin.tempfile: {state: directory, prefix: ixprobe-}
      register: scratch
      ignore_errors: true

    - name: Note a host that does not answer
      ansible.builtin.set_fact:
        ixprobe_failure: "{{ scratch.msg | default('it cannot be reached') }}"
      when: scratch.path is not defined

    - name: Scan and fetch
      when: scratch.path is defined
      block:
        - name: Copy the bundle
          ansible.builtin.copy:
            src: "{{ [here, ixprobe_bundle] | path_join }}"
            dest: "{{ scratch.path }}/ixprobe.pyz"
            mode: "0600"

        - name: Scan
          ansible.builtin.command:
            argv: "{{ [python, 'ixprobe.pyz', 'scan', '--brief', '--no-cache', '-o', 'report.tar.gz'] + arguments }}"
            chdir: "{{ scratch.path }}"
          environment: "{{ {'SHIV_ROOT': scratch.path ~ '/.shiv'} | combine(ixprobe_environment | default({})) }}"
          changed_when: false
          vars:
            # `auto`, `auto_silent` and the like ask Ansible to discover the interpreter, and name none.
            configured: "{{ ansible_python_interpreter | default('auto') }}"
            python: "{{ ixprobe_python | default('python3' if configured is match('auto(_|$)') else configured) }}"
            arguments: "{{ ixprobe_arguments | default([]) }}"

        - name: Fetch the report
          ansible.builtin.fetch:
            src: "{{ scratch.path }}/report.tar.gz"
            dest: "{{ reports }}/{{ inventory_hostname }}.tar.gz"
            flat: true
          register: fetched
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            ixprobe_failure: "{{ ansible_failed_result.stderr_lines | default([], true) | last | default(ansible_failed_result.msg) }}"
      always:
        - name: Remove the folder on the host
          ansible.builtin.file: {path: "{{ scratch.path }}", state: absent}
          ignore_errors: true

    - name: List the hosts that failed
      run_once: true
      delegate_to: localhost
      become: false
      vars:
        failed_hosts: |-
          {% for host in ansible_play_hosts_all if hostvars[host].fetched.dest is not defined %}
          {{ host }}: {{ hostvars[host].ixprobe_failure | default('it stopped answering') | replace('\n', ' ') }}
          {% endfor %}
      block:
        - name: Write failed.txt
          ansible.builtin.copy: {content: "{{ failed_hosts }}", dest: "{{ reports }}/failed.txt", mode: "0644"}

        - name: List the hosts that gave no report
          ansible.builtin.fail: {msg: "{{ failed_hosts }}"}
          when: failed_hosts | trim | length > 0
