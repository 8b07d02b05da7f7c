opencollection: 1.0.0
info:
  name: yaml
request:
  headers:
    - {name: x-from, value: collection}
  auth:
    type: oauth2
    flow: client_credentials
    accessTokenUrl: "{{base}}/reply?body=%7B%22access_token%22%3A%22issued%22%2C%22token_type%22%3A%22Bearer%22%7D"
    credentials: {clientId: shop, clientSecret: x, placement: basic_auth_header}
    additionalParameters:
      accessTokenRequest:
        - {name: tenant, value: north, placement: body}
    tokenConfig:
      id: credentials
      placement: {header: Bearer}
    settings: {autoFetchToken: true}
  variables:
    - name: count
      value: {type: number, data: "5"}
