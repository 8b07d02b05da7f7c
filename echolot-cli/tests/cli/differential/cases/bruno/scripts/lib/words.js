const { shout } = require('./shout');
module.exports = { greet: (name) => shout(`${name} in ${bru.getEnvName()}`) };
