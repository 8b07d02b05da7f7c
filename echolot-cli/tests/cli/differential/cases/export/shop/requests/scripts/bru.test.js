// bruno:vars
bru.setVarFrom("first", "res.body.tags[0]");

// bruno:post-response
await bru.sleep(1);
bru.setVar('last', res.getBody().tags[1]);

// bruno:assert
bru.assert("res.body.id", "eq 7");
bru.assert("res.body.title", "startsWith K");
// bru.assert("res.status", "eq 500");

// bruno:tests
test('has two tags', () => expect(res.body.tags).to.have.lengthOf(2));
