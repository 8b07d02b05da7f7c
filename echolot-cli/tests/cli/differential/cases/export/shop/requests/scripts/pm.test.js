const book = pm.response.json();
pm.test('is ok', () => pm.response.to.be.ok);
pm.test('is missing', () => pm.response.to.be.notFound);
pm.test('has a type', () => pm.response.to.have.header('Content-Type'));
pm.test('is Kim', () => pm.expect(book.title).to.equal('Kim'));
tests['has the code'] = responseCode.code === 200;
pm.environment.set('title', book.title);
if (book.id) return;
