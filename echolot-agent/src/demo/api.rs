//! The bookshop's API, as `bookshop/specs/bookshop.yaml` describes it.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::lock;

const PAGE_SIZE: usize = 5;

/// Title, author, price in cents, copies in stock. Ids count from 1.
const BOOKS: [(&str, &str, u64, u64); 12] = [
    (
        "Twenty Thousand Leagues Under the Seas",
        "Jules Verne",
        1150,
        14,
    ),
    ("Moby-Dick", "Herman Melville", 1290, 6),
    ("Treasure Island", "Robert Louis Stevenson", 850, 21),
    ("The Voyage of the Beagle", "Charles Darwin", 1490, 3),
    ("Frankenstein", "Mary Shelley", 790, 0),
    ("Robinson Crusoe", "Daniel Defoe", 920, 9),
    ("The Sea-Wolf", "Jack London", 880, 5),
    ("Persuasion", "Jane Austen", 750, 17),
    ("Typhoon", "Joseph Conrad", 690, 0),
    ("The Odyssey", "Homer", 1350, 8),
    ("To the Lighthouse", "Virginia Woolf", 990, 11),
    ("구운몽", "김만중", 1620, 2),
];

/// The bookshop's API alone, on loopback and a thread of its own. Dropping it stops it.
pub struct Api {
    url: String,
    pub(super) shop: Arc<Shop>,
    _stop: oneshot::Sender<()>,
}

pub(super) struct Shop {
    pub password: String,
    pub orders: Mutex<Vec<Value>>,
    token: String,
}

type Answer = (StatusCode, Json<Value>);

impl Api {
    /// The email address of the one account.
    pub const EMAIL: &str = "reader@example.com";

    /// Listens on `port`, or with 0 on a free one. The account has this `password`.
    pub fn start(port: u16, password: impl Into<String>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let spec = include_str!("bookshop/specs/bookshop.yaml").replace("@URL@", &url);
        let shop = Arc::new(Shop {
            password: password.into(),
            orders: Mutex::default(),
            token: random(),
        });
        let routes = Router::new()
            .route("/openapi.yaml", get(spec))
            .route("/sessions", post(sign_in))
            .route("/books", get(list_books))
            .route("/books/{id}", get(get_book))
            .route("/orders", get(list_orders).post(create_order))
            .fallback(async || problem(StatusCode::NOT_FOUND, "no such path"))
            .with_state(shop.clone());
        let (stop, stopped) = oneshot::channel();
        let serve = async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            tokio::select! {
                served = axum::serve(listener, routes).into_future() => served,
                _ = stopped => Ok(()),
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        std::thread::Builder::new().spawn(move || runtime.block_on(serve))?;
        Ok(Self {
            url,
            shop,
            _stop: stop,
        })
    }

    /// Its address, such as `http://127.0.0.1:49152`. Its spec is there at `/openapi.yaml`.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl std::fmt::Debug for Api {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Api")
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}

/// A value that nobody can guess.
pub(super) fn random() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Shop {
    fn admit(&self, headers: &HeaderMap) -> Result<(), Answer> {
        let given = headers.get(header::AUTHORIZATION);
        if given.is_some_and(|given| *given == format!("Bearer {}", self.token)) {
            Ok(())
        } else {
            Err(problem(StatusCode::UNAUTHORIZED, "sign in first"))
        }
    }
}

async fn sign_in(State(shop): State<Arc<Shop>>, body: Bytes) -> Result<Answer, Answer> {
    let given = parse(&body)?;
    if given["email"] != Api::EMAIL || given["password"] != shop.password {
        return Err(problem(StatusCode::UNAUTHORIZED, "wrong email or password"));
    }
    Ok((StatusCode::CREATED, Json(json!({"token": shop.token}))))
}

async fn list_books(Query(query): Query<HashMap<String, String>>) -> Result<Json<Value>, Answer> {
    let page = query.get("page").map_or(Ok(1), |page| page.parse::<u16>());
    let page = page.ok().filter(|page| *page > 0).map(usize::from);
    let page = page.ok_or_else(|| problem(StatusCode::BAD_REQUEST, "pages count from 1"))?;
    let last = page * PAGE_SIZE;
    let books: Vec<_> = (last - PAGE_SIZE + 1..=last).filter_map(book).collect();
    let next = (last < BOOKS.len()).then(|| format!("/books?page={}", page + 1));
    Ok(Json(
        json!({"books": books, "total": BOOKS.len(), "next": next}),
    ))
}

async fn get_book(Path(id): Path<String>) -> Result<Json<Value>, Answer> {
    let found = id.parse().ok().and_then(book).map(Json);
    found.ok_or_else(|| problem(StatusCode::NOT_FOUND, "no such book"))
}

async fn list_orders(
    State(shop): State<Arc<Shop>>,
    headers: HeaderMap,
) -> Result<Json<Value>, Answer> {
    shop.admit(&headers)?;
    Ok(Json(json!({"orders": *lock(&shop.orders)})))
}

async fn create_order(
    State(shop): State<Arc<Shop>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Answer, Answer> {
    shop.admit(&headers)?;
    let (given, mut items, mut total) = (parse(&body)?, Vec::new(), 0);
    for item in given["items"].as_array().into_iter().flatten() {
        let Some(quantity @ 1..) = item["quantity"].as_u64() else {
            continue;
        };
        let id = item["bookId"]
            .as_u64()
            .and_then(|id| usize::try_from(id).ok());
        let Some((.., price, stock)) = id.and_then(|id| BOOKS.get(id.checked_sub(1)?)) else {
            return Err(problem(StatusCode::UNPROCESSABLE_ENTITY, "no such book"));
        };
        if quantity > *stock {
            return Err(problem(StatusCode::CONFLICT, "not enough copies in stock"));
        }
        total += price * quantity;
        items.push(json!({"bookId": id, "quantity": quantity}));
    }
    if items.is_empty() {
        return Err(problem(
            StatusCode::UNPROCESSABLE_ENTITY,
            "the order is empty",
        ));
    }
    let mut orders = lock(&shop.orders);
    let order = json!({"id": 1001 + orders.len(), "items": items, "totalCents": total});
    orders.push(order.clone());
    Ok((StatusCode::CREATED, Json(order)))
}

fn book(id: usize) -> Option<Value> {
    let (title, author, price, stock) = BOOKS.get(id.checked_sub(1)?)?;
    Some(json!({"id": id, "title": title, "author": author, "priceCents": price, "stock": stock}))
}

fn parse(body: &[u8]) -> Result<Value, Answer> {
    serde_json::from_slice(body)
        .map_err(|_| problem(StatusCode::BAD_REQUEST, "the body is not JSON"))
}

fn problem(status: StatusCode, message: &str) -> Answer {
    (status, Json(json!({"error": message})))
}
