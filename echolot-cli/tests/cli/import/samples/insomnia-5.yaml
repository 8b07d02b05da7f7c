type: collection.insomnia.rest/5.0
name: Shop
meta:
  id: wrk_1
collection:
  - name: Orders
    meta: { id: fld_1, sortKey: 2 }
    headers:
      - { name: X-Client, value: tests }
    authentication:
      type: bearer
      token: "{% response 'body', 'req_1', 'b64::JC50b2tlbg==::46b', 'never', 60 %}"
    children:
      - url: "{{ _.api.url }}/orders/:id"
        name: Get order
        meta: { id: req_2, description: One order. }
        method: GET
        parameters:
          - { name: q, value: "a b {% uuid 'v4' %}" }
          - { name: debug, value: "{% prompt 'Why?' %}", disabled: true }
        pathParameters:
          - { name: id, value: "7" }
        scripts:
          afterResponse: insomnia.test('ok', () => {});
        settings: { followRedirects: "off" }
  - url: "{{ _['api'].url }}/login"
    name: Log in
    meta: { id: req_1, sortKey: 1 }
    method: POST
    body:
      mimeType: application/json
      text: '{"user":{"password":"pw-1234"}}'
  - url: wss://shop.test/live
    name: Live
    meta: { id: ws-req_1, sortKey: 3 }
environments:
  name: Base Environment
  data:
    api: { url: "http://localhost:8080" }
  subEnvironments:
    - name: Staging
      data: { apiKey: ins-1234, retries: 3 }
