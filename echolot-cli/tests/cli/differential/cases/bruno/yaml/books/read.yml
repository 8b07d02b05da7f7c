info: {name: Read, type: http, seq: 1, tags: [smoke]}
http:
  method: GET
  url: "{{base}}/:what?level={{level}}"
  params:
    - {name: what, value: book, type: path}
    - {name: unused, value: "1", type: query, disabled: true}
  auth: inherit
runtime:
  scripts:
    - type: tests
      code: test(`tagged ${req.getTags()} at ${req.getPathParams()[0].value}`, () => expect(bru.getVar('id')).to.equal(7));
  assertions:
    - {expression: res.body.id, operator: eq, value: "7"}
    - {expression: res.body, operator: isArray}
  actions:
    - type: set-variable
      phase: after-response
      selector: {expression: res.body.id, method: jsonq}
      variable: {name: id, scope: runtime}
